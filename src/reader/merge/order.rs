//! libsystemd 262's comparison of two entries: the one rule for stepping, seeking and dropping
//! duplicates. It is not transitive when clocks disagree.

use std::cmp::Ordering;

use foldhash::HashMap;

use crate::Id128;
use crate::format::EntryObject;
use crate::reader::file_cursor::FileCursor;

/// What the comparison looks at, with IDs replaced by small numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::reader) struct Key {
    pub series: u32,
    pub boot: u32,
    pub seqnum: u64,
    pub monotonic: u64,
    pub realtime: u64,
    pub xor_hash: u64,
}

/// Where a boot stands among the boots of its machine.
#[derive(Clone, Copy, Default)]
struct Rank {
    /// 0 for a boot that has no rank.
    machine: u32,
    realtime: u64,
}

/// What decides between two entries, unless they are equal in it.
#[derive(Clone, Copy)]
pub(super) enum Criterion {
    Seqnum,
    Monotonic,
    BootRank,
    Realtime,
}

#[derive(Default)]
pub(in crate::reader) struct Order {
    series: HashMap<Id128, u32>,
    boots: HashMap<Id128, u32>,
    /// By boot number.
    ranks: Vec<Rank>,
}

fn number(numbers: &mut HashMap<Id128, u32>, id: Id128) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(id).or_insert(next)
}

impl Order {
    pub fn series_number(&mut self, id: Id128) -> u32 {
        number(&mut self.series, id)
    }

    pub fn boot_number(&mut self, id: Id128) -> u32 {
        let boot = number(&mut self.boots, id);
        self.ranks.resize(self.boots.len(), Rank::default());
        boot
    }

    pub fn key(&mut self, series: Id128, entry: &EntryObject) -> Key {
        Key::new(
            self.series_number(series),
            self.boot_number(entry.boot_id),
            entry.seqnum,
            entry,
        )
    }

    #[inline(always)]
    pub fn compare(&self, a: &Key, b: &Key) -> Ordering {
        if a.series == b.series && a.seqnum != b.seqnum {
            return a.seqnum.cmp(&b.seqnum);
        }
        let by_boot = if a.boot == b.boot {
            a.monotonic.cmp(&b.monotonic)
        } else {
            self.compare_boots(a, b)
        };
        by_boot.then_with(|| (a.realtime, a.xor_hash).cmp(&(b.realtime, b.xor_hash)))
    }

    #[inline(always)]
    fn compare_boots(&self, a: &Key, b: &Key) -> Ordering {
        let (a, b) = (self.ranks[a.boot as usize], self.ranks[b.boot as usize]);
        if a.machine == b.machine {
            a.realtime.cmp(&b.realtime)
        } else {
            Ordering::Equal
        }
    }

    /// The first thing that [`Self::compare`] looks at for these two.
    pub(super) fn criterion(&self, a: &Key, b: &Key) -> Criterion {
        if a.series == b.series {
            Criterion::Seqnum
        } else if a.boot == b.boot {
            Criterion::Monotonic
        } else if self.compare_boots(a, b).is_ne() {
            Criterion::BootRank
        } else {
            Criterion::Realtime
        }
    }

    /// Ranks each boot by the latest entry of it that ends a file.
    pub fn rank_boots(&mut self, cursors: &mut [FileCursor]) {
        self.ranks.fill(Rank::default());
        let mut latest: HashMap<Id128, (usize, EntryObject)> = HashMap::default();
        for (slot, cursor) in cursors.iter_mut().enumerate() {
            // A file that cannot be read gives its error when it is asked for an entry.
            let tail = cursor.tail().unwrap_or(None);
            if let Some(tail) = tail.filter(|tail| tail.monotonic <= tail.realtime) {
                let known = latest.entry(tail.boot_id).or_insert((slot, tail));
                if tail.monotonic > known.1.monotonic {
                    *known = (slot, tail);
                }
            }
        }
        if latest.len() < 2 {
            return;
        }
        let mut machines = HashMap::default();
        for (boot, (slot, tail)) in latest {
            let machine = cursors[slot]
                .machine_of(&tail)
                .unwrap_or(cursors[slot].file.header().machine_id);
            let boot = self.boot_number(boot);
            self.ranks[boot as usize] = Rank {
                machine: number(&mut machines, machine) + 1,
                realtime: tail.realtime,
            };
        }
    }

    /// Whether the wall clock puts `keys` in the order that every other criterion does.
    pub fn agrees_with_clock(&self, keys: &mut [Key]) -> bool {
        keys.sort_unstable_by_key(|key| (key.realtime, key.seqnum, key.monotonic));
        let mut by_series = vec![None; self.series.len()];
        let mut by_boot = vec![None; self.boots.len()];
        let mut by_machine = vec![None; self.boots.len() + 1];
        keys.iter().all(|key| {
            let machine = self.ranks[key.boot as usize].machine;
            let before: [Option<&Key>; 3] = [
                by_series[key.series as usize].replace(key),
                by_boot[key.boot as usize].replace(key),
                by_machine[machine as usize].replace(key),
            ];
            let mut before = before.into_iter().flatten();
            before
                .all(|before| before.realtime == key.realtime || self.compare(before, key).is_le())
        })
    }
}

impl Key {
    #[inline(always)]
    pub fn new(series: u32, boot: u32, seqnum: u64, entry: &EntryObject) -> Self {
        Self {
            series,
            boot,
            seqnum,
            monotonic: entry.monotonic,
            realtime: entry.realtime,
            xor_hash: entry.xor_hash,
        }
    }
}
