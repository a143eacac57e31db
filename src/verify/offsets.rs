//! Sets of file offsets, at one bit for each place where an object can start.

const ALIGNMENT: u64 = 8;

pub(super) struct Offsets(Vec<u64>);

#[inline(always)]
fn place(offset: u64) -> (usize, u64) {
    let index = offset / ALIGNMENT;
    (
        usize::try_from(index / 64).unwrap_or(usize::MAX),
        1 << (index % 64),
    )
}

impl Offsets {
    /// An empty set that can hold offsets up to `last`.
    pub fn up_to(last: u64) -> Self {
        Self(vec![0; place(last).0 + 1])
    }

    /// False if `offset` is misaligned or out of range.
    #[inline(always)]
    pub fn insert(&mut self, offset: u64) -> bool {
        let (word, bit) = place(offset);
        let word = self
            .0
            .get_mut(word)
            .filter(|_| offset.is_multiple_of(ALIGNMENT));
        word.map(|word| *word |= bit).is_some()
    }

    #[inline(always)]
    pub fn contains(&self, offset: u64) -> bool {
        let (word, bit) = place(offset);
        offset.is_multiple_of(ALIGNMENT) && self.0.get(word).is_some_and(|word| word & bit != 0)
    }

    /// The lowest offset that `other` lacks.
    pub fn first_outside(&self, other: &Self) -> Option<u64> {
        let strays = self
            .0
            .iter()
            .zip(&other.0)
            .map(|(own, others)| own & !others);
        let (stray, word) = strays.zip(0_u64..).find(|&(stray, _)| stray != 0)?;
        Some((word * 64 + u64::from(stray.trailing_zeros())) * ALIGNMENT)
    }
}

/// Values by offset, inserted in rising order. An offset's rank among the keys is its value's index.
pub(super) struct OffsetMap<T> {
    /// The bits of 64 places, and the number of keys before them.
    words: Vec<(u64, usize)>,
    pub values: Vec<T>,
}

impl<T> OffsetMap<T> {
    pub fn new() -> Self {
        Self {
            words: Vec::new(),
            values: Vec::new(),
        }
    }

    pub fn push(&mut self, offset: u64, value: T) {
        let (word, bit) = place(offset);
        self.words.resize(word + 1, (0, self.values.len()));
        self.words[word].0 |= bit;
        self.values.push(value);
    }

    #[inline(always)]
    pub fn get_mut(&mut self, offset: u64) -> Option<&mut T> {
        let (word, bit) = place(offset);
        let &(bits, before) = self.words.get(word)?;
        let is_key = bits & bit != 0 && offset.is_multiple_of(ALIGNMENT);
        is_key.then(|| &mut self.values[before + (bits & (bit - 1)).count_ones() as usize])
    }
}
