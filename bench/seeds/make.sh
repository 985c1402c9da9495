#!/usr/bin/env bash
# Usage: bench/seeds/make.sh KIND FOLDER
#
# Makes FOLDER, with small valid files that owe nothing to any fuzzer. A KIND is an extension, which
# gives seed.KIND, or one of the sets that matrices and harnesses start from.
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

# bytes HEX...
bytes() {
    tr -d ' ' <<<"$*" | basenc --base16 -d
}

xml_files() {
    lines '<?xml version="1.0"?><a b="1"><c/>text &amp; &#233;<!-- d --><![CDATA[e]]><?f g?></a>' \
        >seeds/plain.xml
    lines '<!DOCTYPE a [<!ELEMENT a (#PCDATA|b)*><!ATTLIST a c CDATA "d"><!ENTITY e "f">]><a>&e;</a>' \
        >seeds/doctype.xml
    lines '<a xmlns="urn:a" xmlns:b="urn:b"><b:c b:d="e" xml:lang="en">f</b:c></a>' >seeds/names.xml
}

sql_files() {
    lines "SELECT 1 + 2.5, upper('a') || x'62', CASE WHEN 3 IN (3, 4) THEN 5 END;" >seeds/values.sql
    lines 'CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT);' "INSERT INTO t VALUES (1, 'c'), (2, NULL);" \
        'SELECT b, count(*) FROM t WHERE a > 0 GROUP BY b ORDER BY 2;' >seeds/table.sql
    lines 'CREATE TABLE t(a, b);' 'CREATE INDEX i ON t(a);' 'UPDATE t SET b = a + 1;' \
        'DELETE FROM t WHERE a IN (SELECT u.b FROM t JOIN t u USING (a));' >seeds/index.sql
}

# The date and time in a profile's header are cleared, so that every run has the same seeds.
icc_files() {
    gcc "$here/profiles.c" -llcms2 -o profiles
    (cd seeds && ../profiles)
    for file in seeds/*; do
        dd if=/dev/zero of="$file" bs=12 seek=2 count=1 conv=notrunc status=none
    done
}

# One Ethernet frame of 46 bytes, with UDP to port 53, in both formats.
capture_files() {
    local frame='020000000002 020000000001 0800 4500002000010000 40110000 C0000201 C0000202'
    frame+=' 04000035000C0000 74657874'
    bytes D4C3B2A1 02000400 00000000 00000000 FFFF0000 01000000 \
        01000000 00000000 2E000000 2E000000 "$frame" >seeds/udp.pcap
    bytes 0A0D0D0A 1C000000 4D3C2B1A 01000000 FFFFFFFFFFFFFFFF 1C000000 \
        01000000 14000000 01000000 FFFF0000 14000000 \
        06000000 50000000 00000000 00000000 01000000 2E000000 2E000000 "$frame" 0000 50000000 \
        >seeds/udp.pcapng
}

seq -f 'line %g of a plain text' 12 >seed.txt
lines '# Title' '' '- *a* [b](c)' '' '> quote' '' '    code' >seed.md

case $kind in
elf-set) elf_files ;;
elf-program)
    lines '#include <stdio.h>' 'int main(void) { return puts("hello") < 0; }' >hello.c
    gcc -Os -Wl,-z,noseparate-code hello.c -o seeds/program
    objcopy --remove-section .note.gnu.property seeds/program # of which old binutils warn
    ;;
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
xml-set) xml_files ;;
sql-set) sql_files ;;
icc-set) icc_files ;;
pcap-set) capture_files ;;
jpg-samples | tif-samples) cp "$here"/../../src/seeds/samples/*."${kind%-samples}" seeds ;;
zstd-set)
    zstd -q seed.txt -o seeds/text.zst
    seq 150 | zstd -q -19 --no-check >seeds/numbers.zst
    picture | zstd -q --no-check >seeds/picture.zst
    ;;

txt | md) cp "seed.$kind" seeds ;;
json) lines '{"name": "café", "sizes": [1, 2.5e3, -4], "inner": {"ok": true, "no": null}}' >"$seed" ;;
xml) lines '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x">]><a b="1">&e;<c/><![CDATA[d]]></a>' >"$seed" ;;
html) lines '<!DOCTYPE html><title>t</title><body><p>a <b>b</b><ul><li><a href="c">d</a></ul>' >"$seed" ;;
js)
    lines 'var list = [3, 1.5, "b"], point = {x: 1, y: null};' \
        'function add(a, b) { if (a < b) return a + b; return a.length; }' \
        'for (var i = 0; i < 2; i++) point.x += add(list[i], 2);' \
        'print(list.join("-").indexOf("b"), Math.floor(point.x));' >"$seed"
    ;;
jq) lines '{sizes: [1, 2.5]} | .sizes | map(. + 1) | {a: .[0], b: length} | select(.a > 1) | tostring' >"$seed" ;;
py) lines 'def f(a, *b):' '    return [x + 1 for x in b if a]' >"$seed" ;;
c) lines '#define N 2' 'struct s { int a[N]; };' 'int f(struct s *p) { return p ? p->a[1] + 1 : 0; }' >"$seed" ;;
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
xz) xz -0 -T2 --block-size=100 <seed.txt >"$seed" ;; # threads need blocks that state their sizes
lz) plzip -0 <seed.txt >"$seed" ;;
tlz) tarlz -0 -cf "$seed" seed.txt seed.md ;;
bgz) bgzip <seed.txt >"$seed" ;;
zst) zstd -q <seed.txt >"$seed" ;;
lz4) lz4 -q <seed.txt >"$seed" ;;

png | gif | jpg | tiff | webp) ffmpeg -v error -f lavfi -i testsrc=size=16x16 -frames:v 1 "$seed" ;;
ivf) ffmpeg -v error -f lavfi -i testsrc=size=16x16 -frames:v 2 -pix_fmt yuv420p -c:v libaom-av1 "$seed" ;;
avif) avifenc "$here/line.png" "$seed" >/dev/null ;;
jxl) picture >picture.ppm && cjxl --quiet picture.ppm "$seed" 2>/dev/null ;;
jp2) ffmpeg -v error -f lavfi -i testsrc=size=16x16 -frames:v 1 -c:v jpeg2000 "$seed" ;;
wav) tone "$seed" ;;
ogg) tone tone.wav && oggenc --quiet --serial 1 --title seed -q -1 -o "$seed" tone.wav ;;
wasm)
    lines '(module (import "m" "f" (func (param i32))) (memory 1) (global i32 (i32.const 1))' \
        '(func (export "g") (param i32) (result i32) (call 0 (global.get 0))' \
        '(i32.add (local.get 0) (i32.load (i32.const 0)))) (data (i32.const 0) "text"))' >seed.wat
    wat2wasm seed.wat -o "$seed"
    ;;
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
