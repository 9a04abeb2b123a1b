//! Java's charsets by name and alias.

use encoding_rs as web;

use super::multi_byte::{Layout, MultiByte, Variants};
use super::single_byte::{HighHalf, SingleByte};

pub(super) enum Codec {
    Utf8,
    /// With `marked`, a byte-order mark is obeyed when read and added when written.
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    SingleByte(SingleByte),
    MultiByte(MultiByte),
}

pub(super) struct Entry {
    pub name: &'static str,
    /// Separated by spaces.
    pub aliases: &'static str,
    pub codec: Codec,
}

const fn single(name: &'static str, high_half: HighHalf, aliases: &'static str) -> Entry {
    Entry { name, aliases, codec: Codec::SingleByte(SingleByte::new(high_half)) }
}

const fn iso(name: &'static str, encoding: &'static web::Encoding, aliases: &'static str) -> Entry {
    single(name, HighHalf::ControlsThen(encoding), aliases)
}

const fn page(
    name: &'static str,
    encoding: &'static web::Encoding,
    aliases: &'static str,
) -> Entry {
    single(name, HighHalf::WithoutControls(encoding), aliases)
}

const fn multi(
    name: &'static str,
    encoding: &'static web::Encoding,
    layout: Layout,
    variants: Variants,
    aliases: &'static str,
) -> Entry {
    Entry { name, aliases, codec: Codec::MultiByte(MultiByte { encoding, layout, variants }) }
}

const fn utf16(name: &'static str, big_endian: bool, marked: bool, aliases: &'static str) -> Entry {
    Entry { name, aliases, codec: Codec::Utf16 { big_endian, marked } }
}

const GBK_VARIANTS: Variants = &[('\u{2295}', '\u{2641}')];
const GB2312_VARIANTS: Variants = &[('\u{B7}', '\u{30FB}'), ('\u{2014}', '\u{2015}')];
const JIS_VARIANTS: Variants = &[
    ('\u{2015}', '\u{2014}'),
    ('\u{FF5E}', '\u{301C}'),
    ('\u{2225}', '\u{2016}'),
    ('\u{FF0D}', '\u{2212}'),
    ('\u{FFE0}', '\u{A2}'),
    ('\u{FFE1}', '\u{A3}'),
    ('\u{FFE2}', '\u{AC}'),
];

/// The constants of `Charset` index the first four.
#[rustfmt::skip]
pub(super) static CHARSETS: [Entry; 40] = [
    Entry { name: "UTF-8", codec: Codec::Utf8, aliases: "UTF8 unicode-1-1-utf-8" },
    iso("ISO-8859-1", &web::WINDOWS_1252_INIT,
        "819 8859_1 IBM-819 IBM819 ISO8859-1 ISO8859_1 ISO_8859-1 ISO_8859-1:1987 ISO_8859_1 \
         cp819 csISOLatin1 iso-ir-100 l1 latin1"),
    utf16("UTF-16BE", true, false, "ISO-10646-UCS-2 UTF_16BE UnicodeBigUnmarked X-UTF-16BE"),
    utf16("UTF-16LE", false, false, "UTF_16LE UnicodeLittleUnmarked X-UTF-16LE"),
    utf16("UTF-16", true, true, "UTF_16 UnicodeBig unicode utf16"),
    single("US-ASCII", HighHalf::Empty,
        "646 ANSI_X3.4-1968 ANSI_X3.4-1986 ASCII IBM367 ISO646-US ISO_646.irv:1991 ascii7 cp367 \
         csASCII iso-ir-6 iso_646.irv:1983 us"),
    iso("ISO-8859-2", &web::ISO_8859_2_INIT,
        "8859_2 912 ISO8859-2 ISO_8859-2 ISO_8859-2:1987 cp912 csISOLatin2 ibm-912 ibm912 \
         iso-ir-101 iso8859_2 l2 latin2"),
    iso("ISO-8859-3", &web::ISO_8859_3_INIT,
        "8859_3 913 ISO8859-3 ISO_8859-3 ISO_8859-3:1988 cp913 csISOLatin3 ibm-913 ibm913 \
         iso-ir-109 iso8859_3 l3 latin3"),
    iso("ISO-8859-4", &web::ISO_8859_4_INIT,
        "8859_4 914 ISO_8859-4 ISO_8859-4:1988 cp914 csISOLatin4 ibm-914 ibm914 iso-ir-110 \
         iso8859-4 iso8859_4 l4 latin4"),
    iso("ISO-8859-5", &web::ISO_8859_5_INIT,
        "8859_5 915 ISO8859-5 ISO_8859-5 ISO_8859-5:1988 cp915 csISOLatinCyrillic cyrillic \
         ibm-915 ibm915 iso-ir-144 iso8859_5"),
    iso("ISO-8859-6", &web::ISO_8859_6_INIT,
        "1089 8859_6 ASMO-708 ECMA-114 ISO8859-6 ISO_8859-6 ISO_8859-6:1987 arabic cp1089 \
         csISOLatinArabic ibm-1089 ibm1089 iso-ir-127 iso8859_6"),
    iso("ISO-8859-7", &web::ISO_8859_7_INIT,
        "813 8859_7 ECMA-118 ELOT_928 ISO_8859-7 ISO_8859-7:1987 cp813 csISOLatinGreek greek \
         greek8 ibm-813 ibm813 iso-ir-126 iso8859-7 iso8859_7 sun_eu_greek"),
    iso("ISO-8859-8", &web::ISO_8859_8_INIT,
        "8859_8 916 ISO8859-8 ISO_8859-8 ISO_8859-8:1988 cp916 csISOLatinHebrew hebrew ibm-916 \
         ibm916 iso-ir-138 iso8859_8"),
    iso("ISO-8859-9", &web::WINDOWS_1254_INIT,
        "8859_9 920 ISO8859-9 ISO_8859-9 ISO_8859-9:1989 cp920 csISOLatin5 ibm-920 ibm920 \
         iso-ir-148 iso8859_9 l5 latin5"),
    iso("ISO-8859-13", &web::ISO_8859_13_INIT, "8859_13 ISO8859-13 iso8859_13 iso_8859-13"),
    iso("ISO-8859-15", &web::ISO_8859_15_INIT,
        "8859_15 923 IBM-923 IBM923 ISO-8859-15 ISO8859-15 ISO8859_15 ISO8859_15_FDIS \
         ISO_8859-15 L9 LATIN0 LATIN9 Latin-9 cp923 csISO885915 csISOlatin0 csISOlatin9"),
    iso("ISO-8859-16", &web::ISO_8859_16_INIT,
        "ISO8859_16 ISO_8859-16 ISO_8859-16:2001 csISO885916 iso-ir-226 l10 latin10"),
    page("windows-1250", &web::WINDOWS_1250_INIT, "cp1250 cp5346"),
    page("windows-1251", &web::WINDOWS_1251_INIT, "ansi-1251 cp1251 cp5347"),
    page("windows-1252", &web::WINDOWS_1252_INIT, "cp1252 cp5348 ibm-1252 ibm1252"),
    page("windows-1253", &web::WINDOWS_1253_INIT, "cp1253 cp5349"),
    page("windows-1254", &web::WINDOWS_1254_INIT, "cp1254 cp5350"),
    page("windows-1255", &web::WINDOWS_1255_INIT, "cp1255"),
    page("windows-1256", &web::WINDOWS_1256_INIT, "cp1256"),
    page("windows-1257", &web::WINDOWS_1257_INIT, "cp1257 cp5353"),
    page("windows-1258", &web::WINDOWS_1258_INIT, "cp1258"),
    page("x-windows-874", &web::WINDOWS_874_INIT, "ms-874 ms874 windows-874"),
    page("KOI8-R", &web::KOI8_R_INIT, "cskoi8r koi8 koi8_r"),
    page("IBM866", &web::IBM866_INIT, "866 cp866 csIBM866 ibm-866 ibm866"),
    multi("GBK", &web::GBK_INIT, Layout::Pairs, GBK_VARIANTS,
        "CP936 windows-936"),
    multi("x-mswin-936", &web::GBK_INIT, Layout::Pairs, &[],
        "ms936 ms_936"),
    multi("GB2312", &web::GBK_INIT, Layout::HighPairs, GB2312_VARIANTS,
        "EUC_CN euc-cn euccn gb2312 gb2312-1980 gb2312-80 x-EUC-CN"),
    multi("GB18030", &web::GB18030_INIT, Layout::Gb18030, &[],
        "gb18030-2022"),
    multi("Big5", &web::BIG5_INIT, Layout::Pairs, &[],
        "csBig5"),
    multi("x-windows-950", &web::BIG5_INIT, Layout::Pairs, &[],
        "ms950 windows-950"),
    multi("Shift_JIS", &web::SHIFT_JIS_INIT, Layout::ShiftJis, JIS_VARIANTS,
        "csShiftJIS ms_kanji shift-jis shift_jis sjis x-sjis"),
    multi("windows-31j", &web::SHIFT_JIS_INIT, Layout::ShiftJis, &[],
        "MS932 csWindows31J windows-932"),
    multi("EUC-JP", &web::EUC_JP_INIT, Layout::EucJp, JIS_VARIANTS,
        "Extended_UNIX_Code_Packed_Format_for_Japanese csEUCPkdFmtjapanese euc_jp eucjis eucjp \
         x-euc-jp x-eucjp"),
    multi("EUC-KR", &web::EUC_KR_INIT, Layout::HighPairs, &[],
        "5601 csEUCKR euc_kr euckr ks_c_5601-1987 ksc5601 ksc5601-1987 ksc5601_1987 ksc_5601"),
    multi("x-windows-949", &web::EUC_KR_INIT, Layout::Pairs, &[],
        "ms949 ms_949 windows-949 windows949"),
];
