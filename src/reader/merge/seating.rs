//! Who meets whom in the tournament.
//!
//! Players that share a series or a boot get a branch to themselves. Another machine's clock then
//! cannot reorder one machine's entries, or keep two copies of an entry from meeting.

use crate::Header;
use crate::reader::groups::Groups;

/// Each player's place among the leaves.
#[derive(Default)]
pub(super) struct Seating(Vec<usize>);

impl Seating {
    /// A player is one file, or a lane of them.
    pub fn of<'a>(players: impl ExactSizeIterator<Item: IntoIterator<Item = &'a Header>>) -> Self {
        let count = players.len();
        let mut seats = Vec::from_iter(0..count);
        if count <= 2 {
            return Self(seats);
        }
        let mut kin = Groups::new(count);
        let mut first_with = foldhash::HashMap::default();
        for (player, headers) in players.enumerate() {
            for header in headers {
                for id in [header.seqnum_id, header.tail_entry_boot_id] {
                    kin.join(player, *first_with.entry(id).or_insert(player));
                }
            }
        }
        let mut branches = kin.split(0..count);
        // The widest first, so that each starts at a multiple of its width.
        branches.sort_by_key(|branch| std::cmp::Reverse(branch.len()));
        let mut start = 0;
        for branch in branches {
            for (seat, &player) in (start..).zip(&branch) {
                seats[player] = seat;
            }
            start += branch.len().next_power_of_two();
        }
        Self(seats)
    }

    pub fn seats(&self) -> impl Iterator<Item = usize> {
        self.0.iter().copied()
    }

    /// How many leaves the tournament needs.
    pub fn leaves(&self) -> usize {
        let last = self.seats().max();
        last.map_or(1, |last| (last + 1).next_power_of_two())
    }
}
