//! The timestamps and time spans of systemd.time(7).

use std::path::{Component, Path};
use std::time::SystemTime;

use super::values::quantity;
use crate::system::{self, assemble, break_down, scan};

pub const SECOND: u64 = 1_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
/// The end of the year 9999, less a day for time zones.
const LATEST: u64 = 253_402_214_399 * SECOND;

/// The first spelling of each is the one that is printed.
const UNITS: [(&[&str], u64); 9] = [
    (&["y", "year", "years"], 31_557_600 * SECOND),
    (&["month", "months", "M"], 2_629_800 * SECOND),
    (&["w", "week", "weeks"], 7 * DAY),
    (&["d", "day", "days"], DAY),
    (&["h", "hr", "hour", "hours"], HOUR),
    (&["min", "m", "minute", "minutes"], MINUTE),
    (&["s", "sec", "second", "seconds"], SECOND),
    (&["ms", "msec"], 1000),
    (&["us", "usec", "\u{3bc}s", "\u{b5}s"], 1),
];

const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

/// What is left out is taken from midnight today. A fraction may follow seconds.
const PATTERNS: [&str; 5] = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%b %d %H:%M:%S",
    "%H:%M:%S",
    "%H:%M",
];
/// Each of these may come with each of [`TIMES`]. journalctl knows the first two.
const DATES: [&str; 6] = [
    "%y-%m-%d",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d %b %Y",
    "%b %d %Y",
    "%b %d, %Y",
];
const TIMES: [&str; 3] = [" %H:%M:%S", " %H:%M", ""];

const OUT_OF_RANGE: &str = "it is not between 1970 and 9999";

#[derive(Clone, Copy)]
enum Zone {
    /// With `tm_isdst`: -1 if the text does not say.
    Local(i32),
    /// Seconds east of UTC.
    Fixed(i64),
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |age| age.as_micros() as u64)
}

/// `M` is months, but among other capitals it is more likely meant as minutes.
fn check_months(text: &str) -> Result<(), &'static str> {
    let words = || text.split(|c: char| !c.is_alphabetic());
    let has_capital = |word: &str| word != "M" && word.contains(char::is_uppercase);
    if words().any(|word| word == "M") && words().any(has_capital) {
        return Err("M is ambiguous among capitals: write min or months");
    }
    Ok(())
}

/// A time span, in microseconds.
pub fn span(text: &str) -> Result<u64, &'static str> {
    check_months(text)?;
    let finite = || quantity(text, &UNITS, SECOND);
    let span = (text.trim_ascii() == "infinity")
        .then_some(u64::MAX)
        .or_else(finite);
    span.ok_or("a time span looks like 90s, 15min, 2h 30min, 3days or 1month")
}

/// A time span as systemd prints it, with `decimals` places of a second.
pub fn span_text(mut span: u64, decimals: u32) -> String {
    let accuracy = SECOND / 10_u64.pow(decimals);
    let mut words = Vec::new();
    for (names, unit) in UNITS {
        if span < unit || span < accuracy && !words.is_empty() {
            continue;
        }
        let (count, rest) = (span / unit, span % unit);
        if span < MINUTE && rest > 0 && unit > accuracy {
            let places = (unit / accuracy).ilog10() as usize;
            words.push(format!("{count}.{:0places$}{}", rest / accuracy, names[0]));
            break;
        }
        words.push(format!("{count}{}", names[0]));
        span = rest;
    }
    if words.is_empty() {
        "0".into()
    } else {
        words.join(" ")
    }
}

/// A point in time, in microseconds since the epoch.
pub fn timestamp(text: &str) -> Result<u64, String> {
    let text = text.trim_ascii();
    check_months(text)?;
    let before = |word| {
        let (rest, last) = text.rsplit_once(' ')?;
        last.eq_ignore_ascii_case(word).then_some(rest)
    };
    let time = if let Some(seconds) = text.strip_prefix('@') {
        return Ok(span(seconds).or(Err("after @ come the seconds since 1970"))?);
    } else if text.eq_ignore_ascii_case("now") {
        Some(now())
    } else if let Some(ahead) = text.strip_prefix('+').or(before("left")) {
        now().checked_add(span(ahead)?)
    } else if let Some(back) = text.strip_prefix('-').or(before("ago")) {
        now().checked_sub(span(back)?)
    } else {
        // The names of zones mix cases, but `T`, `Z`, `UTC` and abbreviations are capitals.
        Some(
            with_zone(text)
                .or_else(|cause| with_zone(&text.to_ascii_uppercase()).or(Err(cause)))?,
        )
    };
    Ok(time.filter(|&time| time <= LATEST).ok_or(OUT_OF_RANGE)?)
}

fn offset(text: &str) -> Option<Zone> {
    let (parts, rest) = scan(text, "%z", break_down(0, true))?;
    (rest.is_empty() && parts.tm_gmtoff.abs() <= 86_400)
        .then_some(Zone::Fixed(parts.tm_gmtoff as _))
}

fn is_zone_name(name: &str) -> bool {
    let is_inside = Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    let directory = std::env::var_os("TZDIR").unwrap_or_else(|| "/usr/share/zoneinfo".into());
    is_inside
        && std::fs::read(Path::new(&directory).join(name))
            .is_ok_and(|bytes| bytes.starts_with(b"TZif"))
}

fn with_zone(text: &str) -> Result<u64, String> {
    if let Some(utc) = text.strip_suffix('Z')
        && let Ok(time) = civil(utc, Zone::Fixed(0))
    {
        return Ok(time);
    }
    if let Some((rest, suffix)) = text.split_at_checked(text.len().saturating_sub("+00:00".len()))
        && suffix.get(3..4) == Some(":")
        && !rest.ends_with(' ')
        && let Some(zone) = offset(suffix)
    {
        return civil(rest, zone);
    }
    let Some((rest, word)) = text.rsplit_once(' ') else {
        return civil(text, Zone::Local(-1));
    };
    let abbreviation = || {
        system::zone_names()
            .iter()
            .position(|name| name.as_deref() == Some(word))
    };
    if let Some(zone) = (word == "UTC")
        .then_some(Zone::Fixed(0))
        .or_else(|| offset(word))
    {
        civil(rest, zone)
    } else if let Some(is_summer) = abbreviation() {
        civil(rest, Zone::Local(is_summer as i32))
    } else if is_zone_name(word) {
        system::in_zone(word, || {
            civil(
                rest,
                Zone::Local(abbreviation().map_or(-1, |is_summer| is_summer as i32)),
            )
        })
    } else {
        civil(text, Zone::Local(-1))
    }
}

/// The weekday that `text` starts with, if any, and the rest.
fn weekday(text: &str) -> (Option<usize>, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or_default();
    let is_named =
        |day: &&str| word.eq_ignore_ascii_case(day) || word.eq_ignore_ascii_case(&day[..3]);
    WEEKDAYS
        .iter()
        .position(is_named)
        .map_or((None, text), |day| (Some(day), rest))
}

/// `.5` in microseconds, rounded.
fn fraction(text: &str) -> Option<u64> {
    let digits = text.strip_prefix('.').filter(|digits| !digits.is_empty())?;
    let tenths: u64 = format!("{digits:0<7.7}").parse().ok()?;
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then_some((tenths + 5) / 10)
}

fn patterns() -> impl Iterator<Item = String> {
    let with_times = |date| TIMES.map(|time| [date, time].concat());
    PATTERNS
        .map(String::from)
        .into_iter()
        .chain(DATES.into_iter().flat_map(with_times))
}

fn civil(text: &str, zone: Zone) -> Result<u64, String> {
    let (utc, east, is_summer) = match zone {
        Zone::Local(is_summer) => (false, 0, is_summer),
        Zone::Fixed(east) => (true, east, 0),
    };
    let mut today = break_down((now() / SECOND) as _, utc);
    (today.tm_hour, today.tm_min, today.tm_sec, today.tm_isdst) = (0, 0, 0, is_summer);
    let (named_day, date) = weekday(text);
    let (parts, micros) = match ["yesterday", "today", "tomorrow"]
        .iter()
        .position(|word| word.eq_ignore_ascii_case(text))
    {
        Some(index) => (
            libc::tm {
                tm_mday: today.tm_mday + index as i32 - 1,
                ..today
            },
            0,
        ),
        None => patterns()
            .find_map(|pattern| match scan(date, &pattern, today)? {
                (parts, "") => Some((parts, 0)),
                (parts, rest) => Some((parts, fraction(rest).filter(|_| pattern.ends_with('S'))?)),
            })
            // `%Y` also takes the `01` of `01/02/03`.
            .filter(|(parts, _)| parts.tm_year + 1900 >= 1000)
            .ok_or_else(|| diagnose(date))?,
    };
    if named_day.is_some_and(|day| day as i32 != parts.tm_wday) {
        return Err(format!(
            "that date is a {}",
            WEEKDAYS[parts.tm_wday as usize]
        ));
    }
    let seconds = assemble(parts, utc);
    let time = u64::try_from(i128::from(seconds) - i128::from(east)).or(Err(OUT_OF_RANGE))?
        * SECOND
        + micros;
    if utc || is_summer < 0 {
        warn_if_unclear(text, parts, (seconds, utc), time);
    }
    Ok(time)
}

/// A local time can come twice, and `02-30` never. journalctl's reading stands, but not silently.
fn warn_if_unclear(text: &str, parts: libc::tm, (seconds, utc): (libc::time_t, bool), time: u64) {
    let on_the_wall = |parts: libc::tm| (parts.tm_mday, parts.tm_hour, parts.tm_min);
    let fits = |seconds| on_the_wall(break_down(seconds, utc)) == on_the_wall(parts);
    let cause = if [-3600, -1800, 1800, 3600]
        .iter()
        .any(|shift| fits(seconds + shift))
        && fits(seconds)
    {
        "is ambiguous, since the clocks went back"
    } else if !fits(seconds) && text.contains(|c: char| c.is_ascii_digit()) {
        "does not exist in this time zone"
    } else {
        return;
    };
    crate::warn(format_args!(
        "\"{text}\" {cause}; taking it as {}",
        journalkit::output::timestamp(time, false)
    ));
}

/// Why `text` is no timestamp.
fn diagnose(text: &str) -> String {
    let date = text.split([' ', 'T']).next().unwrap_or_default();
    let numbers: Result<Vec<u32>, _> = date.split(['/', '.', '-']).map(str::parse).collect();
    let last_word = text.rsplit_once(' ').map_or("", |(_, word)| word);
    match numbers.as_deref() {
        Ok([1..=12, 1..=12] | [1..=12, 1..=12, _]) => {
            "the date is ambiguous, since day or month could come first: write YYYY-MM-DD".into()
        }
        Ok([_, _, _]) if date.contains(['/', '.']) || date.find('-') < Some(3) => {
            "write the date as YYYY-MM-DD".into()
        }
        Ok([_]) if date == text => format!(
            "a bare number is ambiguous: write @{text} for seconds since 1970, or a date as YYYY-MM-DD"
        ),
        _ if span(text).is_ok() => {
            format!("a span is ambiguous: write \"{text} ago\" or \"{text} left\"")
        }
        _ if text.contains(':')
            && last_word.len() > 2
            && last_word.starts_with(char::is_alphabetic) =>
        {
            format!(
                "the time zone {last_word} is unknown or ambiguous: give an offset such as +02:00, or a name such as Europe/Paris"
            )
        }
        _ => "write \"YYYY-MM-DD HH:MM:SS\" or a part of it, yesterday, today, now, or \"2h ago\""
            .into(),
    }
}
