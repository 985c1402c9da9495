#!/usr/bin/env bash
# Usage: bench/seeds/make.sh KIND FOLDER
#
# Makes FOLDER, with small valid files that owe nothing to any fuzzer. A KIND is an extension, which
# gives seed.KIND, or one of the sets that the coverage matrices start from.
set -euo pipefail

kind=$1 folder=$(realpath -m -- "$2") here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir seeds
seed=seeds/seed.$kind

lines() {
    printf '%s\n' "$@"
}

elf_files() {
    lines 'int counter = 1;' 'const char greeting[] = "hello";' \
        'int step(int by) { return counter += greeting[by]; }' \
        'void _start(void) { for (;;) step(1); }' >seed.c
    gcc -Os -c seed.c -o seeds/object
    gcc -Os -static -nostdlib -Wl,-z,noseparate-code seed.c -o seeds/executable
}

# 16 by 16 pixels in colour, as PPM.
picture() {
    lines 'P6 16 16 255'
    seq 1000 | tr -d '\n' | tr 0-9 '\000\377\040\300\100\240\020\200\340\140' | cut -zb 1-767
}

tone() {
    ffmpeg -v error -f lavfi -i sine=duration=0.02:sample_rate=8000 -bitexact "$1"
}

pdf() {
    cat >draft.pdf <<'END'
%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 99 99] /Contents 4 0 R
/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 31>> stream
BT /F 9 Tf 9 9 Td (Hello) Tj ET
endstream endobj
trailer <</Root 1 0 R /Size 5>>
END
    # qpdf supplies the cross-reference table.
    qpdf --no-warn --warning-exit-0 --compress-streams=n draft.pdf "$seed"
}

seq -f 'line %g of a plain text' 12 >seed.txt
lines '# Title' '' '- *a* [b](c)' '' '> quote' '' '    code' >seed.md

case $kind in
elf-set) elf_files ;;
jpeg-set)
    picture | cjpeg >seeds/baseline
    picture | cjpeg -grayscale -progressive >seeds/progressive
    ;;
tiff-set)
    picture >picture.ppm
    ppm2tiff -c none picture.ppm seeds/plain
    ppm2tiff -c lzw picture.ppm seeds/lzw
    ;;
markdown-set) cp seed.md seeds/text ;;
gif-set | png-set) cp "$here/line.${kind%-set}" seeds/line ;;

txt | md) cp "seed.$kind" seeds ;;
json) lines '{"name": "café", "sizes": [1, 2.5e3, -4], "inner": {"ok": true, "no": null}}' >"$seed" ;;
xml) lines '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x">]><a b="1">&e;<c/><![CDATA[d]]></a>' >"$seed" ;;
html) lines '<!DOCTYPE html><title>t</title><body><p>a <b>b</b><ul><li><a href="c">d</a></ul>' >"$seed" ;;
py) lines 'def f(a, *b):' '    return [x + 1 for x in b if a]' >"$seed" ;;
lua) lines 'local function f(a, ...) return {a + 1, "b", ...} end' >"$seed" ;;
sh) lines 'for a in b c; do' 'if true; then echo "d" | cat; fi' 'done' >"$seed" ;;
pod) lines '=head1 NAME' '' 'a - B<bold> L<link>' '' '=over' '' '=item b' '' '=back' >"$seed" ;;
mo) lines 'msgid "one"' 'msgstr "eins"' '' 'msgid "two"' 'msgstr "zwei"' | msgfmt -o "$seed" - ;;
dtb) lines '/dts-v1/; / { model = "m"; cpu { reg = <1 2>; }; };' | dtc -q -o "$seed" ;;

tar) tar -cf "$seed" -b 1 seed.txt seed.md ;;
zip) zip -q "$seed" seed.txt seed.md ;;
7z) bsdtar -cf "$seed" --format 7zip seed.txt seed.md ;;
cpio) lines seed.txt | cpio --quiet -o -H newc >"$seed" ;;
gz) gzip <seed.txt >"$seed" ;;
bz2) bzip2 <seed.txt >"$seed" ;;
xz) xz -0 <seed.txt >"$seed" ;;
zst) zstd -q <seed.txt >"$seed" ;;
lz4) lz4 -q <seed.txt >"$seed" ;;

png | gif | jpg | tiff | webp) ffmpeg -v error -f lavfi -i testsrc=size=16x16 -frames:v 1 "$seed" ;;
wav) tone "$seed" ;;
flac)
    tone tone.wav
    flac --silent --no-padding -o "$seed" tone.wav
    ;;
pdf) pdf ;;
db)
    sqlite3 "$seed" 'pragma page_size = 512; create table t(a integer primary key, b text);
                     create index i on t(b); insert into t values (1, 2.5), (2, zeroblob(3))'
    ;;
der)
    openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -subj /CN=seed -outform DER \
        -out "$seed" 2>/dev/null
    ;;
*) echo "there are no seeds of the kind $kind" >&2 && exit 2 ;;
esac
mv -T seeds "$folder"
