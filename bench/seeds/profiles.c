// Writes three small ICC profiles to the current folder: a matrix, a grey curve and a table.
#include <lcms2.h>

static int save(cmsHPROFILE profile, const char *name)
{
    return profile && cmsSaveProfileToFile(profile, name) && cmsCloseProfile(profile);
}

int main(void)
{
    cmsToneCurve *curve = cmsBuildGamma(NULL, 2.2);
    int saved = curve && save(cmsCreate_sRGBProfile(), "rgb.icc") &&
                save(cmsCreateGrayProfile(cmsD50_xyY(), curve), "grey.icc") &&
                save(cmsCreateLab2Profile(NULL), "lab.icc");
    cmsFreeToneCurve(curve);
    return !saved;
}
