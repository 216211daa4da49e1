//! What an emulator tells the Maxwell front end.

use crate::call::{Failure, Outcome, SwStatus, call, required};
use crate::numbers::Numbered;
use crate::pointers::{self, Growable};
use crate::texture::{SwHandle, SwPlace, SwTextureType};
use shadewright_recompiler::front::maxwell::{
    BankPlace, ComposedHandle, DrawParameters, Environment, Header, PoolSizes, StorageTable, TextureType,
};
use shadewright_recompiler::ir::{Stage, TessPrimitive, TessSpacing};
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;

/// Sets the word at a byte address of the code segment, and gives true; or gives 0 where there is none.
pub type SwReadCode = Option<unsafe extern "C" fn(user: *mut c_void, address: u32, word: *mut u64) -> u32>;
/// Sets a word of a constant bank, and gives true; or gives 0 if it is not known.
pub type SwReadConstant =
    Option<unsafe extern "C" fn(user: *mut c_void, bank: u32, offset: u32, word: *mut u32) -> u32>;
/// Sets what is behind a handle, and gives true; or gives 0, which leaves that to the instruction.
pub type SwReadTexture =
    Option<unsafe extern "C" fn(user: *mut c_void, handle: *const SwHandle, texture: *mut SwTextureType) -> u32>;
/// Gives the bytes of a bank that are bound.
pub type SwBankSize = Option<unsafe extern "C" fn(user: *mut c_void, bank: u32) -> u32>;

/// One Maxwell program, and the guest's state around it. Its answers must not change during a call. It needs `read_code`,
/// and either `header` or `workgroup_size`.
#[repr(C)]
pub struct SwEnvironment {
    pub size: usize,
    /// The first argument of each callback.
    pub user: *mut c_void,
    pub read_code: SwReadCode,
    /// For jump tables and the compiler's own constants. All else is read when the shader runs.
    pub read_constant: SwReadConstant,
    pub read_texture: SwReadTexture,
    /// As `read_texture`, for a storage image.
    pub read_image: SwReadTexture,
    /// It bounds the search for an array of handles. Without it, a bank has 64 KiB.
    pub bank_size: SwBankSize,
    /// The 20 words of the shader program header, or NULL for a compute shader.
    pub header: *const u32,
    /// For a vertex program: program A, if the guest runs one before it.
    pub vertex_a: *const SwEnvironment,
    /// The stage before, if it is known. Only its header, and that of its program A, are read.
    pub previous: *const SwEnvironment,
    /// For a pass-through geometry shader: 8 words with a bit for each attribute word that it hands on.
    pub pass_through_mask: *const u32,
    /// The words of banks that stand for the host's BaseVertex, BaseInstance and DrawIndex, where there are any.
    pub base_vertex: *const SwPlace,
    pub base_instance: *const SwPlace,
    pub draw_index: *const SwPlace,
    /// The address of the program's first scheduling word, which comes after the header.
    pub entry: u32,
    /// This and the next two are for a compute shader.
    pub workgroup_size: [u32; 3],
    pub shared_bytes: u32,
    /// The low and the high size of an invocation's local memory, and a 32nd of the size of a warp's call stack.
    pub local_bytes: u32,
    /// The bank of the handles that instructions name by their offset.
    pub texture_bank: u32,
    /// Where the driver lists the storage buffers, in entries of 16 bytes, and how many there are.
    pub storage_table: SwPlace,
    pub storage_table_entries: u32,
    /// A bit for each bank that reads as zeros in a load which computes its bank.
    pub unbound_banks: u32,
    /// The lengths of the arrays that an untraced handle indexes. 0 stands for 4,096.
    pub texture_pool_size: u32,
    pub sampler_pool_size: u32,
    /// For a fragment shader: true or 0.
    pub early_fragment_tests: u32,
    /// For a fragment shader: SW_YES, SW_NO, or SW_DEFAULT to run for each sample if it asks for its sample.
    pub per_sample: u32,
    /// True if the viewport index is added to the layer.
    pub viewport_relative_layer: u32,
    /// For a tessellation evaluation shader: an SW_TESS, an SW_SPACING, and SW_YES or SW_NO. Each may be left to the
    /// SwRuntimeInfo.
    pub tess_primitive: u32,
    pub tess_spacing: u32,
    pub tess_clockwise: u32,
    /// True if the tessellator makes points.
    pub tess_point_mode: u32,
    /// The location of patch varying 0, the same in both tessellation stages.
    pub first_patch_location: u32,
    /// True if the host may draw at another resolution. The shader then has an SW_RESOURCE_SCALES.
    pub scales_resolution: u32,
    /// True to get zeros and a diagnostic for an unknown instruction, and no error.
    pub is_lenient: u32,
    /// True if .FTZ is not worth extra instructions.
    pub ignores_denormals: u32,
}

// SAFETY: it has only numbers, raw pointers and optional functions.
unsafe impl Growable for SwEnvironment {
    const NAME: &str = "SwEnvironment";
}

/// The caller's environment, for the length of one call.
pub(crate) struct Guest {
    given: SwEnvironment,
    header: Header,
    draw_parameters: DrawParameters,
    vertex_a: Option<Box<Guest>>,
    /// An answer that means nothing. The front end has no way to hear of it, so the call fails afterwards.
    bad_answer: Cell<Option<Failure>>,
}

/// The header alone, without the guest's state.
unsafe fn bare_header(given: &SwEnvironment) -> Outcome<Header> {
    // SAFETY: a header has so many words.
    match unsafe { given.header.cast::<[u32; Header::WORDS]>().as_ref() } {
        Some(words) => Ok(Header::graphics(words)?),
        None => Ok(Header::compute(given.workgroup_size, given.shared_bytes, given.local_bytes)),
    }
}

unsafe fn header(given: &SwEnvironment) -> Outcome<Header> {
    // SAFETY: each pointer is NULL, or is to what its field says.
    let mut header = unsafe {
        let mut header = bare_header(given)?;
        header.pass_through_mask = given.pass_through_mask.cast::<[u32; 8]>().as_ref().copied();
        if !given.previous.is_null() {
            let previous = pointers::read(given.previous)?;
            header.follow(&bare_header(&previous)?);
            if !previous.vertex_a.is_null() {
                header.follow(&bare_header(&pointers::read(previous.vertex_a)?)?);
            }
        }
        header
    };
    header.viewport_relative_layer = given.viewport_relative_layer != 0;
    // Guests leave the registers of other stages set.
    match header.stage {
        Stage::Fragment => {
            header.modes.early_fragment_tests = given.early_fragment_tests != 0;
            header.per_sample = bool::optional(given.per_sample, "per_sample")?;
        }
        Stage::TessControl => header.first_patch_location = given.first_patch_location,
        Stage::TessEval => {
            header.first_patch_location = given.first_patch_location;
            header.modes.tess_primitive = TessPrimitive::optional(given.tess_primitive, "tess_primitive")?;
            header.modes.tess_spacing = TessSpacing::optional(given.tess_spacing, "tess_spacing")?;
            header.modes.tess_clockwise = bool::optional(given.tess_clockwise, "tess_clockwise")?;
            header.modes.tess_point_mode = given.tess_point_mode != 0;
        }
        Stage::Vertex | Stage::Geometry | Stage::Compute => {}
    }
    Ok(header)
}

impl Guest {
    /// Gives `work` the caller's environment.
    pub unsafe fn ask<T>(environment: *const SwEnvironment, work: impl FnOnce(&Self) -> T) -> Outcome<T> {
        // SAFETY: it is the caller's struct.
        let mut guest = unsafe { Self::one_program(environment)? };
        if !guest.given.vertex_a.is_null() && guest.header.stage == Stage::Vertex {
            // SAFETY: so is this.
            guest.vertex_a = Some(Box::new(unsafe { Self::one_program(guest.given.vertex_a)? }));
        }
        let result = work(&guest);
        match guest.bad_answer.take().or_else(|| guest.vertex_a?.bad_answer.take()) {
            Some(failure) => Err(failure),
            None => Ok(result),
        }
    }

    unsafe fn one_program(environment: *const SwEnvironment) -> Outcome<Self> {
        // SAFETY: it is the caller's struct, and each pointer in it is NULL or is to what its field says.
        unsafe {
            let given = pointers::read(environment)?;
            required(given.read_code, "read_code")?;
            let [base_vertex, base_instance, draw_index] = [given.base_vertex, given.base_instance, given.draw_index]
                .map(|place| place.as_ref().map(|&place| place.into()));
            let draw_parameters = DrawParameters { base_vertex, base_instance, draw_index };
            Ok(Self { header: header(&given)?, given, draw_parameters, vertex_a: None, bad_answer: Cell::new(None) })
        }
    }

    fn type_behind(&self, callback: SwReadTexture, handle: ComposedHandle) -> Option<TextureType> {
        let mut answer = SwTextureType::default();
        // SAFETY: the caller's function gets the arguments that it is declared with.
        if unsafe { callback?(self.given.user, &handle.into(), &mut answer) } == 0 {
            return None;
        }
        answer.to_rust().map_err(|failure| self.bad_answer.set(Some(failure))).ok()
    }
}

#[deny(clippy::missing_trait_methods)]
impl Environment for Guest {
    fn header(&self) -> &Header {
        &self.header
    }

    fn code(&self, address: u32) -> Option<u64> {
        let mut word = 0;
        // SAFETY: the caller's function gets the arguments that it is declared with.
        let is_known = unsafe { self.given.read_code?(self.given.user, address, &mut word) };
        (is_known != 0).then_some(word)
    }

    fn entry(&self) -> u32 {
        self.given.entry
    }

    fn vertex_a(&self) -> Option<&dyn Environment> {
        self.vertex_a.as_deref().map(|a| a as _)
    }

    fn constant(&self, place: BankPlace) -> Option<u32> {
        let mut word = 0;
        // SAFETY: the caller's function gets the arguments that it is declared with.
        let is_known = unsafe { self.given.read_constant?(self.given.user, place.bank, place.offset, &mut word) };
        (is_known != 0).then_some(word)
    }

    fn texture(&self, place: BankPlace) -> Option<TextureType> {
        self.composed_texture(ComposedHandle::at(place))
    }

    fn image(&self, place: BankPlace) -> Option<TextureType> {
        self.composed_image(ComposedHandle::at(place))
    }

    fn composed_texture(&self, handle: ComposedHandle) -> Option<TextureType> {
        self.type_behind(self.given.read_texture, handle)
    }

    fn composed_image(&self, handle: ComposedHandle) -> Option<TextureType> {
        self.type_behind(self.given.read_image, handle)
    }

    fn handle_span(&self, bank: u32) -> Range<u32> {
        // SAFETY: the caller's function gets the arguments that it is declared with.
        0..self.given.bank_size.map_or(1 << 16, |bank_size| unsafe { bank_size(self.given.user, bank) })
    }

    fn pool_sizes(&self) -> PoolSizes {
        let default = PoolSizes::default();
        let or = |size, default| if size == 0 { default } else { size };
        PoolSizes {
            textures: or(self.given.texture_pool_size, default.textures),
            samplers: or(self.given.sampler_pool_size, default.samplers),
        }
    }

    fn scales_resolution(&self) -> bool {
        self.given.scales_resolution != 0
    }

    fn texture_bank(&self) -> u32 {
        self.given.texture_bank
    }

    fn storage_table(&self) -> Option<StorageTable> {
        let table = StorageTable { start: self.given.storage_table.into(), entries: self.given.storage_table_entries };
        (table.entries != 0).then_some(table)
    }

    fn draw_parameters(&self) -> DrawParameters {
        self.draw_parameters
    }

    fn bound_banks(&self) -> u32 {
        !self.given.unbound_banks
    }

    fn is_lenient(&self) -> bool {
        self.given.is_lenient != 0
    }

    fn needs_exact_denormals(&self) -> bool {
        self.given.ignores_denormals == 0
    }
}

/// Sets the `first_patch_location` that puts the patch varyings of two tessellation stages past all their others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_first_patch_location(
    control: *const SwEnvironment,
    evaluation: *const SwEnvironment,
    out: Option<&mut u32>,
) -> SwStatus {
    call(|| {
        // SAFETY: they are the caller's structs.
        let (mut control, mut evaluation) =
            unsafe { (bare_header(&pointers::read(control)?)?, bare_header(&pointers::read(evaluation)?)?) };
        Header::separate_patches(&mut control, &mut evaluation);
        *required(out, "out")? = control.first_patch_location;
        Ok(())
    })
}
