"""The programs and libraries that are fuzzed: their arguments, their seeds and their builds."""

from dataclasses import dataclass
from pathlib import Path

from truzz_bench.system import ROOT, output_of


@dataclass(frozen=True)
class Target:
    name: str
    arguments: str
    seeds: str  # a kind that seeds/make.sh knows

    @property
    def stock(self) -> Path:
        """The program as Debian ships it."""
        return Path("/usr/bin", self.name)

    def command(self, path: Path | None = None) -> list[str]:
        return [str(path or self.stock), *self.arguments.split()]

    def make_seeds(self, folder: Path) -> Path:
        output_of(ROOT / "bench/seeds/make.sh", self.seeds, folder)
        return folder

    def instrumented(self, cmplog: bool = False) -> Path:
        """Its build with afl-clang-fast, which is made the first time."""
        variant = ["cmplog"] if cmplog else []
        return Path(output_of(ROOT / "bench/builds.sh", self.name, *variant))


@dataclass(frozen=True)
class Library:
    name: str  # of its harness in bench/harnesses
    seeds: str

    def make_seeds(self, folder: Path) -> Path:
        output_of(ROOT / "bench/seeds/make.sh", self.seeds, folder)
        return folder

    def build(self, variant: str) -> Path:
        """Its harness as built for one fuzzer, which is done the first time."""
        return Path(output_of(ROOT / "bench/libraries.sh", self.name, variant))


def by_name(*targets: Target) -> dict[str, Target]:
    return {target.name: target for target in targets}


BINUTILS = by_name(
    Target("nm", "-C @@", "elf-set"),
    Target("objdump", "-D @@", "elf-set"),
    Target("readelf", "-a @@", "elf-set"),
    Target("size", "@@", "elf-set"),
    Target("strip", "-o tmp_file @@", "elf-set"),
)

# The Truzz paper's programs, with its arguments.
PAPER = BINUTILS | by_name(
    Target("djpeg", "@@", "jpeg-set"),
    Target("tiff2bw", "@@ /dev/null", "tiff-set"),
    Target("tiffsplit", "@@ part", "tiff-set"),
)

# Nothing is to be tuned on these.
HELD_OUT = by_name(
    Target("cmark", "@@", "markdown-set"),
    Target("giftext", "@@", "gif-set"),
    Target("pngcheck", "-v @@", "png-set"),
)

# These start threads even on one core, which is why most are told how many. gm and vips are held
# to one format, since others that they know are scripts.
THREADED = by_name(
    Target("avifdec", "-j 2 --info @@", "avif"),
    Target("b3sum", "--num-threads 2 @@", "txt"),  # Rust's rayon
    Target("bgzip", "-@ 2 -dc @@", "bgz"),
    Target("dav1d", "-q --threads 2 --muxer md5 -i @@ -o -", "ivf"),
    Target("djxl", "--quiet --num_threads 2 @@ out.ppm", "jxl"),  # a pool in C++
    Target("gm", "convert -limit threads 2 png:@@ -blur 1 ppm:-", "png"),  # OpenMP
    Target("gojq", ". @@", "json"),  # Go, like gron, minify and shfmt
    Target("gron", "@@", "json"),
    Target("lbzip2", "-n 2 -dc @@", "bz2"),
    Target("minify", "--type html @@", "html"),
    Target("opj_decompress", "-quiet -threads 2 -i @@ -o out.ppm", "jp2"),
    Target("pbzip2", "-p2 -dc @@", "bz2"),
    Target("pigz", "-p 2 -dc @@", "gz"),
    Target("pixz", "-p 2 -d", "xz"),
    Target("plzip", "-n 2 -dc @@", "lz"),
    Target("pzstd", "-q -p 2 -dc @@", "zst"),
    Target("shfmt", "@@", "sh"),
    Target("tarlz", "-n 2 -tvf @@", "tlz"),
    Target("vips", "pngload @@ out.v --vips-concurrency=2", "png"),  # GLib
    Target("xz", "-T2 -dc @@", "xz"),
    Target("zstd", "-dc @@", "zst"),
)

# None runs its input as code. `perl -c` would, in a BEGIN block, so perl reads a document.
PARSERS = THREADED | by_name(
    Target("bsdtar", "-xOf @@", "7z"),
    Target("bzip2", "-dc @@", "bz2"),
    Target("clang", "-cc1 -fsyntax-only -x c @@", "c"),
    Target("cmark", "@@", "md"),
    Target("cpio", "-itv", "cpio"),
    Target("dtc", "-I dtb -O dts @@", "dtb"),
    Target("dwebp", "-quiet @@ -ppm -o -", "webp"),
    Target("ffprobe", "-v error -protocol_whitelist file -show_streams @@", "wav"),
    Target("file", "@@", "png"),
    Target("flac", "-sdc @@", "flac"),
    Target("giftext", "@@", "gif"),
    Target("gzip", "-d @@", "gz"),
    Target("hexyl", "@@", "txt"),
    Target("iconv", "-f UTF-8 -t UTF-16 @@", "json"),
    Target("jpegtran", "-progressive @@", "jpg"),
    Target("jq", ". @@", "json"),
    Target("luac5.4", "-p @@", "lua"),
    Target("lz4", "-dc @@", "lz4"),
    Target("msgunfmt", "@@", "mo"),
    Target("openssl", "asn1parse -inform DER -in @@", "der"),
    Target("pdftotext", "@@ -", "pdf"),
    Target("perl", "/usr/bin/pod2text @@", "pod"),
    Target("pngcheck", "-v @@", "png"),
    Target("python3", "-m ast @@", "py"),
    Target("qpdf", "--check @@", "pdf"),
    Target("rg", "-n l[a-z]+e.1 @@", "txt"),
    Target("sqlite3", "-readonly -safe @@ .dump", "db"),
    Target("tar", "-tvf @@", "tar"),
    Target("tidy", "-q @@", "html"),
    Target("tiffinfo", "-D @@", "tiff"),
    Target("unzip", "-t @@", "zip"),
    Target("xmllint", "--nonet @@", "xml"),
    Target("xmlwf", "@@", "xml"),
)

EMPTY = Library("empty", "txt")
LIBRARIES = {
    library.name: library
    for library in (
        Library("libxml2", "xml-set"),
        Library("expat", "xml-set"),
        Library("jpeg", "jpg-samples"),
        Library("tiff", "tif-samples"),
        Library("sqlite", "sql-set"),
        Library("zstd", "zstd-set"),
        Library("lcms", "icc-set"),
        Library("pcap", "pcap-set"),
        EMPTY,
    )
}
