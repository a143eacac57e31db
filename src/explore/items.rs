//! What an entry's items mean to a query. Entries share most of their values, so each value is
//! looked at once, and then remembered by its offset.

use super::dictionary::{IGNORED, ValueId};
use super::pass::Pass;
use super::search::Verdict;
use super::tally::ValueTally;
use crate::Result;
use crate::file::{JournalFile, Row};
use crate::format::{DataObject, EntryObject, Layout, u32_at, u64_at};

pub(super) const SOURCE_TIME: &[u8] = b"_SOURCE_REALTIME_TIMESTAMP";

/// How many older values to follow in search of one that is not compressed.
const MOST_HOPS: usize = 4;

/// Beside a verdict: a value of a counted field that has no number yet.
const UNNUMBERED: Verdict = 1 << 31;

#[derive(Clone, Copy, Default)]
struct Meaning {
    /// The offset, mixed with the file's serial.
    key: u64,
    value: ValueId,
    verdict: Verdict,
}

/// What a query needs to know of one entry.
struct Facts {
    time: u64,
    verdict: Verdict,
}

pub(super) struct Items {
    /// A key has one place here, and pushes out whatever was there.
    remembered: Vec<Meaning>,
    mask: usize,
    /// The counted values of the entry at hand, and the values of one batch of its items.
    values: Vec<ValueId>,
    batch: [ValueId; BATCH],
    novelties: Novelties,
}

/// Reads the values that are not remembered.
#[derive(Default)]
struct Novelties {
    source_time: Option<u64>,
    /// Values get a number only in entries that are sure, or all but sure, to be rows. Others would
    /// use up the dictionary.
    gives_numbers: bool,
    /// The key of the latest compressed value that turned out to be of no interest.
    dull: u64,
    row: Row,
    lowered: Vec<u8>,
    read: u64,
}

impl Items {
    /// `entries` is how many the query may read.
    pub fn new(entries: u64) -> Self {
        let places = entries.saturating_mul(8).clamp(256, 16 << 10) as usize;
        Self {
            remembered: vec![Meaning::default(); places.next_power_of_two()],
            mask: places.next_power_of_two() - 1,
            values: Vec::new(),
            batch: [IGNORED; BATCH],
            novelties: Novelties::default(),
        }
    }

    pub fn values_read(&self) -> u64 {
        self.novelties.read
    }

    /// If `entry` is a row: its time, and its values of the counted fields in stored order.
    #[inline(always)]
    pub fn row(
        &mut self,
        pass: &Pass,
        tally: &mut ValueTally,
        file: &JournalFile,
        entry: &EntryObject,
    ) -> Result<Option<(u64, &[ValueId])>> {
        let search = &pass.query.search;
        self.novelties.gives_numbers = search.is_empty() && entry.realtime <= *pass.row_times.end();
        let mut facts = self.read(pass, tally, file, entry)?;
        if !search.passes(facts.verdict & !UNNUMBERED) || !pass.row_times.contains(&facts.time) {
            return Ok(None);
        }
        if facts.verdict & UNNUMBERED != 0 {
            facts = self.read_and_number(pass, tally, file, entry)?;
        }
        Ok(Some((facts.time, &self.values)))
    }

    #[inline(never)]
    fn read_and_number(
        &mut self,
        pass: &Pass,
        tally: &mut ValueTally,
        file: &JournalFile,
        entry: &EntryObject,
    ) -> Result<Facts> {
        for offset in file.arena().items(entry) {
            let place = &mut self.remembered[place_of(offset ^ salt(file), self.mask)];
            if place.verdict & UNNUMBERED != 0 {
                *place = Meaning::default();
            }
        }
        self.novelties.gives_numbers = true;
        self.read(pass, tally, file, entry)
    }

    #[inline(always)]
    fn read(
        &mut self,
        pass: &Pass,
        tally: &mut ValueTally,
        file: &JournalFile,
        entry: &EntryObject,
    ) -> Result<Facts> {
        let arena = file.arena();
        let size = arena.layout.item_size();
        let recall = match arena.layout {
            Layout::Compact => recall::<4>,
            Layout::Regular => recall::<16>,
        };
        let novelties = &mut self.novelties;
        novelties.source_time = None;
        self.values.clear();
        let (mut verdict, mut start) = (0, entry.items_start());
        while start < entry.end {
            let items = &arena.bytes[start..entry.end.min(start + BATCH * size)];
            let mut batch = recall(&self.remembered, salt(file), items, &mut self.batch);
            for index in set_bits(batch.unknown) {
                let offset = arena.link(start + index * size);
                let place = &mut self.remembered[place_of(offset ^ salt(file), self.mask)];
                let meaning = novelties.read(pass, tally, file, entry, offset, place)?;
                batch.verdict |= meaning.verdict;
                batch.counted |= u64::from(meaning.value != IGNORED) << index;
                self.batch[index] = meaning.value;
            }
            verdict |= batch.verdict;
            for index in set_bits(batch.counted) {
                self.values.push(self.batch[index]);
            }
            start += items.len();
        }
        let source_time = novelties.source_time.filter(|&time| time != 0);
        Ok(Facts {
            time: entry.realtime.min(source_time.unwrap_or(u64::MAX)),
            verdict,
        })
    }
}

#[inline(always)]
fn place_of(key: u64, mask: usize) -> usize {
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    (key.wrapping_mul(SPREAD) >> 40) as usize & mask
}

/// Items are taken so many at a time that each has a bit in a word.
const BATCH: usize = u64::BITS as usize;

/// What is remembered of one batch.
#[derive(Default)]
struct Recalled {
    verdict: Verdict,
    counted: u64,
    unknown: u64,
}

#[inline(always)]
fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize % BATCH);
        word &= word.wrapping_sub(1);
        lowest
    })
}

/// Fills in the values of the items that are remembered. Neither a branch nor the address of a store
/// depends on what is found, so the lookups overlap.
#[inline(never)]
fn recall<const ITEM_SIZE: usize>(
    remembered: &[Meaning],
    salt: u64,
    items: &[u8],
    values: &mut [ValueId; BATCH],
) -> Recalled {
    let mut batch = Recalled::default();
    let Some(mask) = remembered.len().checked_sub(1) else {
        return batch;
    };
    for (item, value) in items.as_chunks::<ITEM_SIZE>().0.iter().zip(values).rev() {
        let key = salt
            ^ if ITEM_SIZE == 4 {
                u32_at(item, 0).into()
            } else {
                u64_at(item, 0)
            };
        let meaning = remembered[place_of(key, mask)];
        let is_known = meaning.key == key;
        *value = meaning.value;
        batch.verdict |= std::hint::select_unpredictable(is_known, meaning.verdict, 0);
        batch.counted = 2 * batch.counted + u64::from(meaning.value != IGNORED);
        batch.unknown = 2 * batch.unknown + u64::from(!is_known);
    }
    batch.counted &= !batch.unknown;
    batch
}

/// Sets the keys of different files apart.
#[inline(always)]
fn salt(file: &JournalFile) -> u64 {
    file.serial().rotate_left(40)
}

impl Novelties {
    /// Puts the meaning in `place` too, if another entry is likely to need it.
    #[inline(always)]
    fn read(
        &mut self,
        pass: &Pass,
        tally: &mut ValueTally,
        file: &JournalFile,
        entry: &EntryObject,
        offset: u64,
        place: &mut Meaning,
    ) -> Result<Meaning> {
        self.read += 1;
        let mut meaning = Meaning {
            key: offset ^ salt(file),
            ..Meaning::default()
        };
        let data = file.arena().data(offset).ok();
        let payload = match data {
            Some(data) if data.flags == 0 => data.stored,
            Some(data) if self.is_dull(pass, file, &data) => {
                self.dull = meaning.key;
                return Ok(meaning);
            }
            _ => {
                self.row.load(entry);
                self.row.item(file, offset)?.unwrap_or_default()
            }
        };
        let mut is_shared = data.is_some_and(|data| data.n_entries > 1);
        let name_len = match payload.strip_prefix(SOURCE_TIME) {
            Some([b'=', digits @ ..]) => {
                let time = decimal(digits);
                is_shared &= !pass.query.source_time;
                self.source_time = self.source_time.or(pass.query.source_time.then_some(time));
                // Most entries have one, so it pays to be done with it here.
                if time != 0 && !pass.query.search.fits_numbers && !pass.counts_source_times {
                    return Ok(meaning);
                }
                SOURCE_TIME.len()
            }
            _ if pass.query.search.is_empty() && !pass.dictionary.may_count(payload) => {
                payload.len()
            }
            _ => name_len(payload),
        };
        if let Some((name, [_, value @ ..])) = payload.split_at_checked(name_len) {
            meaning.verdict = pass.query.search.judge(value, &mut self.lowered);
            if pass.dictionary.may_count(payload)
                && let Some(field) = pass.dictionary.field(name)
            {
                match self.gives_numbers {
                    true => meaning.value = tally.id(&pass.dictionary, field, payload),
                    false => meaning.verdict |= UNNUMBERED,
                }
            }
        }
        if is_shared {
            *place = meaning;
        }
        Ok(meaning)
    }

    /// Whether a compressed value need not be expanded, because the older values that it links to
    /// show that it is of a field that the query has no use for.
    #[inline(never)]
    fn is_dull(&self, pass: &Pass, file: &JournalFile, data: &DataObject<'_>) -> bool {
        if !pass.query.search.is_empty() || file.repair().is_some() {
            return false;
        }
        let mut older = data.next_field;
        for _ in 0..MOST_HOPS {
            if older ^ salt(file) == self.dull {
                return true;
            }
            match file.arena().data(older) {
                Ok(data) if data.flags == 0 => {
                    let name = &data.stored[..name_len(data.stored)];
                    return name != SOURCE_TIME && pass.dictionary.field(name).is_none();
                }
                Ok(data) => older = data.next_field,
                Err(_) => return false,
            }
        }
        false
    }
}

#[inline(always)]
fn name_len(payload: &[u8]) -> usize {
    // One word holds the end of the commonest name among new values.
    match payload.starts_with(b"MESSAGE=") {
        true => "MESSAGE".len(),
        false => crate::split_payload(payload).0.len(),
    }
}

/// The number that `digits` spell, or 0 if they spell none.
#[inline(always)]
fn decimal(digits: &[u8]) -> u64 {
    // Times from 2001 to 2286 have sixteen digits.
    if digits.len() == 16 {
        let halves = eight_digits(u64_at(digits, 0)).zip(eight_digits(u64_at(digits, 8)));
        return halves.map_or(0, |(high, low)| high * 100_000_000 + low);
    }
    let mut digits = digits.iter().map(|&byte| char::from(byte).to_digit(10));
    let number = digits.try_fold(0_u64, |number, digit| {
        number.checked_mul(10)?.checked_add(digit?.into())
    });
    number.unwrap_or(0)
}

/// Joins neighbouring digits, then pairs, then fours.
#[inline(always)]
fn eight_digits(text: u64) -> Option<u64> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let digits = text ^ (u64::from(b'0') * EACH_BYTE);
    if (digits | digits.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff)
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]
        #[test]
        fn decimal_agrees_with_std(text in "[0-9]{16}|[0-9]{0,21}|[0-9]{7}[/:a ][0-9]{8}") {
            assert_eq!(super::decimal(text.as_bytes()), text.parse().unwrap_or(0));
        }
    }
}
