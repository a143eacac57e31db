//! Disjoint sets of small numbers.

/// Each number points at a lower one of its group, or at itself.
pub(super) struct Groups(Vec<usize>);

impl Groups {
    /// The numbers below `count`, each alone.
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    fn lowest(&self, mut number: usize) -> usize {
        while self.0[number] != number {
            number = self.0[number];
        }
        number
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.lowest(a), self.lowest(b));
        self.0[a.max(b)] = a.min(b);
    }

    /// Sorts `items`, one for each number, into the groups.
    pub fn split<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<Vec<T>> {
        let mut groups: Vec<Vec<T>> = self.0.iter().map(|_| Vec::new()).collect();
        for (number, item) in items.into_iter().enumerate() {
            groups[self.lowest(number)].push(item);
        }
        groups.retain(|group| !group.is_empty());
        groups
    }
}
