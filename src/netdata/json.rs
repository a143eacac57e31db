//! JSON that goes straight to bytes: building a tree first would take longer than most queries.

use serde::{Serialize, Serializer};

/// An object whose members are put in one at a time.
#[derive(Default)]
pub(super) struct Object(Vec<u8>);

impl Object {
    pub fn put(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.0.push(if self.0.is_empty() { b'{' } else { b',' });
        self.write(key);
        self.0.push(b':');
        self.write(value);
        self
    }

    fn write(&mut self, value: impl Serialize) {
        serde_json::to_writer(&mut self.0, &value).expect("all keys are strings");
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.push(b'}');
        self.0
    }
}

/// An array of what an iterator gives.
pub(super) struct Array<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Array<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An object of the pairs that an iterator gives.
pub(super) struct Map<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Map<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// An array of one thing and then a series of another.
pub(super) struct Headed<H, I>(pub H, pub I);

impl<H: Serialize, I: Iterator<Item: Serialize> + Clone> Serialize for Headed<H, I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeSeq;
        let mut array = serializer.serialize_seq(None)?;
        array.serialize_element(&self.0)?;
        self.1
            .clone()
            .try_for_each(|item| array.serialize_element(&item))?;
        array.end()
    }
}
