# For the installed manual: a link to a page that is not installed becomes that page's path.
s@\[([^]]+)\]\((docs/|\.\./)?((internals/|architecture\.md|figures\.md)[^)#]*)[^)]*\)@\1 (`docs/\3` in the source)@g
s@\[([^]]+)\]\((\.\./)*CONTRIBUTING\.md[^)]*\)@\1 (`CONTRIBUTING.md` in the source)@g
s@\]\(LICENSE\)@](copyright)@g
