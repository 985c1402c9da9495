#include "html/html.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

extern const char html_style_sheet[]; // embedded by the build

void html_text(FILE *out, const char *text)
{
    static const char *const entities[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    char *printable = text_printable(text);
    for (const unsigned char *at = (const unsigned char *)printable; *at; at++) {
        if (*at < 128 && entities[*at])
            fputs(entities[*at], out);
        else
            fputc(*at, out);
    }
    free(printable);
}

// Prints the next argument by the conversion at `start`, and returns what follows that.
static const char *convert(FILE *out, const char *start, va_list *arguments)
{
    char conversion[16] = {0};
    size_t length = 2 + strcspn(start + 1, "%cdfgsuxX");
    assert(length < sizeof conversion);
    memcpy(conversion, start, length);

    char letter = conversion[length - 1];
    // NOLINTBEGIN(bugprone-branch-clone): the check does not see va_arg's type
    if (letter == '%')
        fputc('%', out);
    else if (letter == 's')
        html_text(out, va_arg(*arguments, const char *));
    else if (letter == 'c')
        html_text(out, (char[]){(char)va_arg(*arguments, int), 0});
    else if (letter == 'f' || letter == 'g')
        fprintf(out, conversion, va_arg(*arguments, double));
    else if (strpbrk(conversion, "lz"))
        fprintf(out, conversion, va_arg(*arguments, long));
    else
        fprintf(out, conversion, va_arg(*arguments, int));
    // NOLINTEND(bugprone-branch-clone)
    return start + length;
}

void html_print(FILE *out, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    while (*markup) {
        if (*markup == '%')
            markup = convert(out, markup, &arguments);
        else
            fputc(*markup++, out);
    }
    va_end(arguments);
}

void html_page_open(FILE *out, const char *title, const char *subtitle)
{
    // The policy is a second line of defence: markup that got in could neither run nor fetch.
    html_print(out,
               "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
               "<meta http-equiv=Content-Security-Policy "
               "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
               "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
               "<meta name=generator content=\"truzz-pt " TRUZZ_VERSION "\">\n"
               "<title>%s</title>\n",
               title);
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", html_style_sheet);
    html_print(out, "<header>\n<p class=brand>truzz-pt</p>\n<h1>%s</h1>\n", title);
    if (subtitle)
        html_print(out, "<p><code>%s</code></p>\n", subtitle);
    fputs("</header>\n<main>\n", out);
}

void html_page_close(FILE *out)
{
    fputs("</main>\n<footer>Made by truzz-pt " TRUZZ_VERSION "</footer>\n</body>\n</html>\n", out);
}

void html_section_open(FILE *out, const char *id, const char *title, const char *lead)
{
    html_print(out, "<section id=\"%s\">\n<h2>%s</h2>\n", id, title);
    if (lead)
        html_print(out, "<p class=lead>%s</p>\n", lead);
}

void html_section_close(FILE *out)
{
    fputs("</section>\n", out);
}

void html_table_open(FILE *out, const char *columns)
{
    fputs("<div class=scroll><table>\n<thead><tr>", out);
    char *copy = strdupa(columns);
    for (const char *title; (title = strsep(&copy, "|"));) {
        if (*title == '>')
            html_print(out, "<th class=number>%s", title + 1);
        else
            html_print(out, "<th>%s", title);
    }
    fputs("</thead>\n<tbody>\n", out);
}

void html_table_close(FILE *out)
{
    fputs("</tbody></table></div>\n", out);
}

void html_tile(FILE *out, const char *label, const char *value, const char *note)
{
    html_print(out, "<div class=tile><span>%s</span><b>%s</b><small>%s</small></div>\n", label,
               value, note ? note : "");
}

double html_percent(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : 0;
    if (part > 0 && percent < 0.1)
        percent = 0.1;
    if (part < whole && percent > 99.9)
        percent = 99.9;
    return percent;
}

void html_share(FILE *out, double part, double whole)
{
    double percent = html_percent(part, whole);
    html_print(out,
               "<span class=share><span class=bar><i style=\"width:%.1f%%\"></i></span>"
               "<span>%.1f%%</span></span>",
               percent, percent);
}
