// Self-contained HTML pages: one frame, one style sheet (html.css), no script and no network.
#pragma once

#include <stdio.h>

// Any bytes, as text that is safe in an element or a quoted attribute. Control characters and
// malformed UTF-8 are spelled \xNN.
void html_text(FILE *out, const char *text);

// As fprintf. The format is markup, and whatever fills a %s or %c goes through html_text. There is
// no `*` width, and %s and %c take no flags.
void html_print(FILE *out, const char *markup, ...) __attribute__((format(printf, 2, 3)));

// Everything up to and including the heading. `subtitle` is set as code, and may be NULL.
void html_page_open(FILE *out, const char *title, const char *subtitle);
void html_page_close(FILE *out);

// A titled part of the page, which `#id` links to. `lead` is a sentence below the title, or NULL.
void html_section_open(FILE *out, const char *id, const char *title, const char *lead);
void html_section_close(FILE *out);

// `columns` are the headings with `|` between them. One that starts with `>` is set to the right,
// above cells of the class "number". Rows are the caller's: html_print(out, "<tr><td>%s", name).
void html_table_open(FILE *out, const char *columns);
void html_table_close(FILE *out);

// A headline figure, for a <div class=tiles>. `note` may be NULL.
void html_tile(FILE *out, const char *label, const char *value, const char *note);

// `part` of `whole`, to be shown with one decimal. Only all is 100, and only nothing is 0.
double html_percent(double part, double whole);
// That, with a bar.
void html_share(FILE *out, double part, double whole);
