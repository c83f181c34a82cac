//! A map for the few components or effects that one call changes.

/// Values by index, in the order that they were added. Nearly all such maps stay empty, and a list
/// then costs nothing to go through or to drop, which a tree does.
#[derive(Default)]
pub struct SmallMap<T>(Vec<(usize, T)>);

impl<T: Default> SmallMap<T> {
    pub fn get(&self, index: usize) -> Option<&T> {
        self.iter().find_map(|(own, value)| (own == index).then_some(value))
    }

    /// The value for an index, which begins as the default.
    pub fn entry(&mut self, index: usize) -> &mut T {
        let position = self.iter().position(|(own, _)| own == index);
        let position = position.unwrap_or_else(|| {
            self.0.push((index, T::default()));
            self.0.len() - 1
        });
        &mut self.0[position].1
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        self.0.iter().map(|(index, value)| (*index, value))
    }
}
