//! Files that provably follow one another. Only one file of such a lane needs to make an offer, so
//! the others are not touched until the read gets to them.

use super::seating::Seating;
use crate::file::Direction;
use crate::reader::file_cursor::FileCursor;
use crate::{Header, Id128};

/// Above this many files, headers also join one boot's files that count in different series.
const MOST_FILES_READ_EAGERLY: usize = 32;

/// Each lane lists slots, oldest first. Every slot is in exactly one.
#[derive(Default)]
pub(super) struct Lanes {
    slots: Vec<usize>,
    /// Where each lane starts in `slots`, and where the last one ends.
    bounds: Vec<usize>,
    pub seating: Seating,
}

/// The boot of all entries, as far as the header shows that they are of one.
fn only_boot(header: &Header) -> Option<Id128> {
    let boot_start = header
        .tail_entry_realtime
        .checked_sub(header.tail_entry_monotonic)?;
    let is_known = header.compatible_flags & Header::TAIL_ENTRY_BOOT_ID != 0;
    (is_known && header.head_entry_realtime >= boot_start).then_some(header.tail_entry_boot_id)
}

/// Whether all of `later` comes after all of `earlier`, by every rule that a seek can use.
fn follows(earlier: &Header, later: &Header, joins_by_boot: bool) -> bool {
    fn rises(values: [u64; 4]) -> bool {
        0 < values[0] && values[0] <= values[1] && values[1] < values[2] && values[2] <= values[3]
    }
    let seqnums = [
        earlier.head_entry_seqnum,
        earlier.tail_entry_seqnum,
        later.head_entry_seqnum,
        later.tail_entry_seqnum,
    ];
    let times = [
        earlier.head_entry_realtime,
        earlier.tail_entry_realtime,
        later.head_entry_realtime,
        later.tail_entry_realtime,
    ];
    rises(times)
        && if earlier.seqnum_id == later.seqnum_id {
            rises(seqnums)
        } else {
            joins_by_boot
                && only_boot(earlier).is_some_and(|boot| only_boot(later) == Some(boot))
                && earlier.tail_entry_monotonic < later.tail_entry_monotonic
        }
}

impl Lanes {
    pub fn of(cursors: &[FileCursor]) -> Self {
        let header = |slot: usize| cursors[slot].file.header();
        let mut files_in_series = foldhash::HashMap::<_, usize>::default();
        for cursor in cursors {
            *files_in_series
                .entry(cursor.file.header().seqnum_id)
                .or_default() += 1;
        }
        let joins_by_boot = cursors.len() > MOST_FILES_READ_EAGERLY;
        // A lane is all one series or all one boot, so that its order is transitive.
        let family = |slot| match only_boot(header(slot)) {
            Some(boot) if joins_by_boot && files_in_series[&header(slot).seqnum_id] == 1 => boot,
            _ => header(slot).seqnum_id,
        };
        let mut by_family: Vec<_> = (0..cursors.len())
            .map(|slot| (family(slot), header(slot).head_entry_realtime, slot))
            .collect();
        by_family.sort_unstable();

        let mut all = Self::default();
        for family in by_family.chunk_by(|a, b| a.0 == b.0) {
            // A family's files overlap where users have their own, and that makes several lanes.
            let mut lanes: Vec<Vec<usize>> = Vec::new();
            for &(_, _, slot) in family {
                let fits = |lane: &&mut Vec<usize>| {
                    lane.last()
                        .is_some_and(|&last| follows(header(last), header(slot), joins_by_boot))
                };
                match lanes
                    .iter_mut()
                    .rev()
                    .take(MOST_FILES_READ_EAGERLY)
                    .find(fits)
                {
                    Some(lane) => lane.push(slot),
                    None => lanes.push(vec![slot]),
                }
            }
            for lane in lanes {
                all.bounds.push(all.slots.len());
                all.slots.extend(lane);
            }
        }
        all.bounds.push(all.slots.len());
        let headers = |bounds: &[usize]| {
            all.slots[bounds[0]..bounds[1]]
                .iter()
                .map(|&slot| header(slot))
        };
        all.seating = Seating::of(all.bounds.windows(2).map(headers));
        all
    }

    /// Each lane's seat, and its slots in the order that `direction` meets them.
    pub fn along(
        &self,
        direction: Direction,
    ) -> impl Iterator<Item = (usize, impl Iterator<Item = usize>)> {
        self.bounds
            .windows(2)
            .zip(self.seating.seats())
            .map(move |(bounds, seat)| {
                let lane = &self.slots[bounds[0]..bounds[1]];
                (
                    seat,
                    (0..lane.len()).map(move |passed| lane[direction.index(passed, lane.len())]),
                )
            })
    }
}
