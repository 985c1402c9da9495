// Reads an ICC profile, and converts a few pixels from it to sRGB.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <lcms2.h>

enum {
    PIXELS = 4
};

static cmsHPROFILE srgb;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    srgb = cmsCreate_sRGBProfile();
    if (!srgb)
        abort();
    return 0;
}

static void convert(cmsHPROFILE from, cmsHPROFILE to)
{
    uint8_t input[PIXELS * cmsMAXCHANNELS], output[PIXELS * 3];
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (uint8_t)(i * 37);
    cmsUInt32Number format = cmsFormatterForColorspaceOfProfile(from, 1, FALSE);
    // Optimising fills tables for whole pictures, which takes milliseconds.
    cmsHTRANSFORM transform =
        cmsCreateTransform(from, format, to, TYPE_RGB_8, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    if (transform) {
        cmsDoTransform(transform, input, output, PIXELS);
        cmsDeleteTransform(transform);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cmsHPROFILE profile = cmsOpenProfileFromMem(data, (cmsUInt32Number)size);
    if (!profile)
        return 0;
    char description[256];
    cmsGetProfileInfoASCII(profile, cmsInfoDescription, "en", "US", description,
                           sizeof description);
    convert(profile, srgb);
    cmsCloseProfile(profile);
    return 0;
}
