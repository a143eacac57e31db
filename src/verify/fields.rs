//! The strict checks of values and fields: nothing is stored twice, and each value is on its own
//! field's chain. That chain runs from new to old, so each value must link to the one before it.

use foldhash::{HashMap, HashSet};

use super::{fault, require};
use crate::format::DataObject;
use crate::{Result, split_payload};

#[derive(Default)]
struct Field {
    /// The FIELD object, and the value that it says is the newest.
    object: Option<(u64, u64)>,
    newest_value: u64,
}

#[derive(Default)]
pub(super) struct Fields {
    by_name: HashMap<Vec<u8>, Field>,
    /// The stored hash of each value, with a second one that a file's author cannot foresee.
    values: HashSet<(u64, u64)>,
    hasher: std::hash::RandomState,
}

impl Fields {
    pub fn add_value(&mut self, data: &DataObject, payload: &[u8]) -> Result<()> {
        let digest = std::hash::BuildHasher::hash_one(&self.hasher, payload);
        require(
            self.values.insert((data.hash, digest)),
            data.offset,
            "a value is stored twice",
        )?;
        let (name, _) = split_payload(payload);
        require(
            name.len() < payload.len(),
            data.offset,
            "a value has no field name",
        )?;
        let field = self.by_name.entry(name.into()).or_default();
        let older = std::mem::replace(&mut field.newest_value, data.offset);
        require(
            data.next_field == older,
            data.offset,
            "a value does not link to the one before it in its field",
        )
    }

    pub fn add_field(&mut self, offset: u64, name: &[u8], head: u64) -> Result<()> {
        let field = self.by_name.entry(name.into()).or_default();
        require(
            field.object.replace((offset, head)).is_none(),
            offset,
            "a field is stored twice",
        )
    }

    pub fn finish(&self) -> Result<()> {
        let flaws = self
            .by_name
            .values()
            .filter_map(|field| match field.object {
                None => Some((field.newest_value, "a value's field is not stored")),
                Some((offset, head)) => (head != field.newest_value)
                    .then_some((offset, "a field does not link to its newest value")),
            });
        flaws
            .min()
            .map_or(Ok(()), |(offset, cause)| fault(offset, cause))
    }
}
