//! The entries of all files, merged by their wall-clock times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::file::{FIRST_TIME, File, LAST_TIME, List, link, word};

pub const REALTIME: usize = 24;
const PREFETCH_DISTANCE: isize = 64;

/// Starts to load `lines` cache lines.
#[inline(always)]
pub fn prefetch(place: *const u8, lines: usize) {
    for _line in (0..lines).map(|line| place.wrapping_add(64 * line)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line.cast());
        }
    }
}

/// A place in one array of a list.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: *const u8,
    slot: *const u8,
    /// Bytes from one slot to the next along the direction.
    stride: isize,
    /// The slots from this one to the end of the array.
    left: isize,
    /// The index that comes after those.
    beyond: isize,
}

impl Stretch {
    #[inline(always)]
    fn entry(&self, ahead: isize) -> *const u8 {
        let slot = self.slot.wrapping_offset(ahead * self.stride);
        self.start
            .wrapping_add(link(slot, self.stride.unsigned_abs()) as usize)
    }
}

pub struct Source {
    pub file: File,
    list: Option<List>,
    /// `None` until the file is asked for an entry.
    place: Option<Stretch>,
}

#[derive(Default)]
pub struct Walk {
    pub sources: Vec<Source>,
    /// Payloads, of which one for each field must be in an entry.
    pub matches: Vec<Vec<Vec<u8>>>,
    /// The time to start at, until the first step.
    pub target: Option<u64>,
    from: u64,
    /// All ones going backwards, so that `time ^ flip` rises either way.
    flip: u64,
    /// The time of each file's next entry, or a bound on it from its header.
    heap: BinaryHeap<Reverse<(u64, usize)>>,
    pub leader: usize,
    place: Stretch,
    /// The leader stays the leader up to this time.
    horizon: u64,
    is_leading: bool,
}

impl Walk {
    pub fn of(files: impl Iterator<Item = File>) -> Self {
        let sources = files
            .map(|file| Source {
                file,
                list: None,
                place: None,
            })
            .collect();
        Self {
            sources,
            target: Some(0),
            ..Self::default()
        }
    }

    pub fn seek(&mut self, time: u64) {
        (self.target, self.place.left) = (Some(time), 0);
    }

    /// Under matches, an entry of the same file that comes soon.
    #[inline(always)]
    pub fn later_match(&self) -> Option<*const u8> {
        (!self.matches.is_empty() && self.place.left > 2).then(|| self.place.entry(2))
    }

    /// The next entry. The direction is that of the first step after a seek.
    #[inline(always)]
    pub fn step(&mut self, is_backward: bool) -> Option<*const u8> {
        let place = &mut self.place;
        if place.left > PREFETCH_DISTANCE {
            let entry = place.entry(0);
            if word(entry, REALTIME) ^ self.flip <= self.horizon {
                prefetch(place.entry(PREFETCH_DISTANCE).wrapping_add(REALTIME), 1);
                (place.slot, place.left) =
                    (place.slot.wrapping_offset(place.stride), place.left - 1);
                return Some(entry);
            }
        }
        self.step_by_heap(is_backward)
    }

    #[inline(never)]
    fn step_by_heap(&mut self, is_backward: bool) -> Option<*const u8> {
        if let Some(target) = self.target.take() {
            self.start(target, is_backward);
        } else if self.is_leading {
            self.offer(self.leader, Some(self.place));
        }
        self.is_leading = false;
        loop {
            let Reverse((_, leader)) = self.heap.pop()?;
            let Some(mut place) = self.sources[leader].place else {
                let place = self.locate(leader);
                self.offer(leader, place);
                continue;
            };
            let entry = place.entry(0);
            prefetch(place.entry(4.min(place.left - 1)), 2);
            (place.slot, place.left) = (place.slot.wrapping_offset(place.stride), place.left - 1);
            self.horizon = self.heap.peek().map_or(u64::MAX, |next| next.0.0);
            (self.leader, self.place, self.is_leading) = (leader, place, true);
            return Some(entry);
        }
    }

    fn start(&mut self, target: u64, is_backward: bool) {
        self.flip = if is_backward { u64::MAX } else { 0 };
        self.from = target ^ self.flip;
        self.heap.clear();
        for (index, source) in self.sources.iter_mut().enumerate() {
            let ends = [FIRST_TIME, LAST_TIME].map(|at| source.file.declared(at) ^ self.flip);
            source.place = None;
            if ends[0].max(ends[1]) >= self.from {
                self.heap.push(Reverse((ends[0].min(ends[1]), index)));
            }
        }
    }

    fn offer(&mut self, index: usize, place: Option<Stretch>) {
        let place = match place {
            Some(place) if place.left == 0 => self.stretch(index, place.beyond),
            place => place,
        };
        if let Some(place) = place {
            self.heap
                .push(Reverse((word(place.entry(0), REALTIME) ^ self.flip, index)));
        }
        self.sources[index].place = place;
    }

    fn stretch(&self, source: usize, index: isize) -> Option<Stretch> {
        let Source { file, list, .. } = &self.sources[source];
        let list = list.as_ref().filter(|list| (index as usize) < list.len)?;
        let (slot, indexes) = list.slot(index as usize);
        let (sign, beyond) = match self.flip {
            0 => (1, indexes.end as isize),
            _ => (-1, indexes.start as isize - 1),
        };
        let (stride, left) = (sign * list.slot_size as isize, sign * (beyond - index));
        Some(Stretch {
            start: file.at(0),
            slot,
            stride,
            left,
            beyond,
        })
    }

    /// Finds a file's first entry, by bisection after one interpolated guess.
    fn locate(&mut self, source: usize) -> Option<Stretch> {
        let Source { file, list, .. } = &mut self.sources[source];
        if self.flip != 0 && !self.matches.is_empty() {
            file.forgo_read_ahead();
        }
        let list = list.get_or_insert_with(|| select(file, &self.matches));
        let (target, first, last) = (
            self.from ^ self.flip,
            file.declared(FIRST_TIME),
            file.declared(LAST_TIME),
        );
        let (mut low, mut high) = (0, list.len);
        if self.flip != 0 {
            // No workload steps back from anywhere but the tail.
            return self.stretch(source, high as isize - 1);
        }
        let (mut low_time, mut high_time, mut guesses) = (first, last, 3);
        while low < high && target > first {
            let mut index = low.midpoint(high);
            if guesses > 0 && high - low > 1024 {
                let share = (target - low_time) as f64 / (high_time - low_time + 1) as f64;
                index = (low + ((high - low) as f64 * share) as usize).min(high - 1);
                guesses -= 1;
            }
            match word(file.at(list.get(index)), REALTIME) {
                time if time < target => (low, low_time) = (index + 1, time),
                time => (high, high_time) = (index, time),
            }
        }
        self.stretch(source, low as isize)
    }
}

fn select(file: &File, matches: &[Vec<Vec<u8>>]) -> List {
    match matches {
        [] => return file.entries(),
        [field] if field.len() == 1 => return file.postings(&field[0]),
        _ => {}
    }
    let with_any = |payloads: &Vec<Vec<u8>>| {
        let mut offsets = Vec::new();
        for payload in payloads {
            offsets.extend(file.postings(payload).offsets());
        }
        // It merges the sorted runs.
        offsets.sort();
        offsets
    };
    let with_both = |mut these: Vec<u64>, those: Vec<u64>| {
        let mut those = those.into_iter().peekable();
        these.retain(|offset| {
            while those.next_if(|other| other < offset).is_some() {}
            those.peek() == Some(offset)
        });
        these
    };
    List::of(
        matches
            .iter()
            .map(with_any)
            .reduce(with_both)
            .unwrap_or_default(),
    )
}
