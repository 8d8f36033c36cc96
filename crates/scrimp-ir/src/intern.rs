//! An append-only table that gives equal values equal ids, and that threads share.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

const SHARDS: usize = 16;
const RECENT_SLOTS: usize = 2048;

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// Each entry keeps part of its hash, so that growing a table reads no item.
    shards: [Mutex<HashTable<(u32, u32)>>; SHARDS],
    /// A guess per hash. It keeps threads that all ask for `i32 0` off the locks.
    recent: Box<[AtomicU32]>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        let recent = (0..RECENT_SLOTS).map(|_| AtomicU32::new(0)).collect();
        Self { items: boxcar::Vec::new(), shards: Default::default(), recent }
    }
}

impl<T> Interner<T> {
    #[inline]
    pub fn get(&self, id: u32) -> &T {
        &self.items[id as usize]
    }

    pub fn intern(&self, value: T) -> u32
    where
        T: Hash + Eq,
    {
        self.find_or_add(FxBuildHasher.hash_one(&value), value, |value, item| value == item, |value| value)
    }

    /// Like `intern`, but copies the value only if it is new.
    pub fn intern_borrowed<'a, Q: Hash + Eq + ?Sized>(&self, value: &'a Q) -> u32
    where
        T: Borrow<Q> + From<&'a Q>,
    {
        self.find_or_add(FxBuildHasher.hash_one(value), value, |value, item| *value == item.borrow(), T::from)
    }

    fn find_or_add<K>(&self, hash: u64, key: K, equals: impl Fn(&K, &T) -> bool, own: impl FnOnce(K) -> T) -> u32 {
        let recent = &self.recent[hash as usize % RECENT_SLOTS];
        let guess = recent.load(Ordering::Acquire);
        if self.items.get(guess as usize).is_some_and(|item| equals(&key, item)) {
            return guess;
        }
        let short = hash as u32;
        let spread = |short: u32| u64::from(short) << 32 | u64::from(short);
        let mut shard = self.shards[(hash >> 32) as usize % SHARDS].lock().expect("interning never panics");
        let id = match shard.find(spread(short), |&(other, id)| other == short && equals(&key, self.get(id))) {
            Some(&(_, id)) => id,
            None => {
                let id = self.items.push(own(key)) as u32;
                shard.insert_unique(spread(short), (short, id), |&(short, _)| spread(short));
                id
            }
        };
        recent.store(id, Ordering::Release);
        id
    }
}
