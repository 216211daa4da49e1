//! The buffers and images of one run.

use super::{Buffer, Image, Inputs, Reason, Stage, Stop, noise};
use std::fmt;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceKey {
    pub stage: Stage,
    pub name: String,
    pub element: u32,
}

impl fmt::Display for ResourceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`[{}]", self.stage, self.name, self.element)
    }
}

/// Which bytes or texels have been stored to. That is no part of the contents, so any two are equal.
#[derive(Clone, Debug, Default, Eq)]
pub(super) struct Stored(Vec<bool>);

impl Stored {
    pub fn mark(&mut self, places: Range<usize>) {
        if self.0.len() < places.end {
            self.0.resize(places.end, false);
        }
        self.0[places].fill(true);
    }

    pub fn has(&self, place: usize) -> bool {
        self.0.get(place) == Some(&true)
    }
}

impl PartialEq for Stored {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Every run of the same [`Inputs`] has the same resources at the same indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resources {
    pub push_constants: Buffer,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub buffer_keys: Vec<ResourceKey>,
    pub image_keys: Vec<ResourceKey>,
    /// The device address of each buffer that has one.
    pub buffer_addresses: Vec<Option<u64>>,
    /// Past the end of a storage buffer, a load gives zero and a store does nothing.
    pub has_robust_buffers: bool,
}

impl Resources {
    pub fn new(inputs: &Inputs) -> Result<Self, Stop> {
        let key = |stage, name: &str, element| ResourceKey { stage, name: name.to_owned(), element };
        let (buffer_keys, buffers) =
            in_order(inputs.buffers.iter().map(|b| (key(b.stage, &b.name, b.element), b)).collect())?;
        let (image_keys, images) =
            in_order(inputs.images.iter().map(|i| (key(i.stage, &i.name, i.element), i)).collect())?;
        let images = images.iter().zip(&image_keys).zip(0..).map(|((input, key), index)| {
            Image::new(input, noise::hash(&[inputs.seed.into(), index]))
                .ok_or_else(|| Stop::new(Reason::BadInputs, format!("the image {key} is empty or too large")))
        });
        let images = images.collect::<Result<_, _>>()?;
        Ok(Self {
            push_constants: Buffer::from_words(&inputs.push_constants.0),
            buffers: buffers.iter().map(|buffer| Buffer::from_words(&buffer.words.0)).collect(),
            buffer_addresses: buffers.iter().map(|buffer| buffer.address).collect(),
            has_robust_buffers: inputs.has_robust_buffers,
            images,
            buffer_keys,
            image_keys,
        })
    }

    /// The indices in `buffers` of a variable's elements, in order. Empty if the inputs have none.
    pub fn find_buffers(&self, stage: Stage, label: &str) -> Range<usize> {
        find(&self.buffer_keys, stage, label)
    }

    /// The index of the buffer that holds a device address, and the offset in it. Of copies, a stage has its own.
    pub fn buffer_at(&self, stage: Stage, address: u64) -> Option<(usize, u64)> {
        let holders =
            self.buffer_addresses.iter().zip(&self.buffers).enumerate().filter_map(|(index, (start, buffer))| {
                let offset = address.checked_sub((*start)?)?;
                (offset < buffer.size().into()).then_some((index, offset))
            });
        holders.min_by_key(|&(index, _)| self.buffer_keys[index].stage != stage)
    }

    /// As [`Resources::find_buffers`], in `images`.
    pub fn find_images(&self, stage: Stage, label: &str) -> Range<usize> {
        find(&self.image_keys, stage, label)
    }
}

fn find(keys: &[ResourceKey], stage: Stage, label: &str) -> Range<usize> {
    let start = keys.partition_point(|key| (key.stage, key.name.as_str()) < (stage, label));
    start..keys.partition_point(|key| (key.stage, key.name.as_str()) <= (stage, label))
}

fn in_order<T>(mut entries: Vec<(ResourceKey, T)>) -> Result<(Vec<ResourceKey>, Vec<T>), Stop> {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let (keys, items): (Vec<_>, _) = entries.into_iter().unzip();
    for array in keys.chunk_by(|a, b| (a.stage, &a.name) == (b.stage, &b.name)) {
        if let Some((key, _)) = array.iter().zip(0..).find(|(key, element)| key.element != *element) {
            return Err(Stop::new(
                Reason::BadInputs,
                format!("{key} is given twice, or an element before it is missing"),
            ));
        }
    }
    Ok((keys, items))
}
