//! The rules of the header's preamble. The example `cpp-host` is tested for its results.

use shadewright_c::*;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

const EXIT: u64 = 0xe300_0000_0007_000f;
/// `TXQ.DIMENSION R0, RZ, 0x10, 0x1` and `STS [RZ], R0`.
const QUERY: [u64; 2] = [0xdf48_0100_8047_ff00, 0xef5c_0000_0007_ff00];

fn last_error() -> String {
    unsafe { CStr::from_ptr(sw_last_error()) }.to_str().unwrap().to_owned()
}

macro_rules! sized {
    ($name:ident) => {
        $name { size: size_of::<$name>(), ..unsafe { std::mem::zeroed() } }
    };
}

unsafe extern "C" fn read_code(user: *mut c_void, address: u32, word: *mut u64) -> u32 {
    let code = unsafe { &*user.cast::<[u64; 4]>() };
    code.get(address as usize / 8).map(|&own| unsafe { word.write(own) }).is_some().into()
}

fn compute(code: &[u64; 4]) -> SwEnvironment {
    let user = std::ptr::from_ref(code).cast_mut().cast();
    SwEnvironment {
        user,
        read_code: Some(read_code),
        workgroup_size: [2, 1, 1],
        shared_bytes: 4,
        ..sized!(SwEnvironment)
    }
}

fn owned<T>(make: impl FnOnce(Option<&mut *mut T>) -> SwStatus) -> Result<Box<T>, SwStatus> {
    let mut handle = std::ptr::dangling_mut();
    match make(Some(&mut handle)) {
        SW_OK => Ok(unsafe { Box::from_raw(handle) }),
        status => {
            assert!(handle.is_null());
            Err(status)
        }
    }
}

fn profile() -> Box<SwProfile> {
    owned(|out| unsafe { sw_profile_new(null(), out) }).unwrap()
}

fn translate(environment: *const SwEnvironment) -> Result<Box<SwShader>, SwStatus> {
    owned(|out| unsafe { sw_shader_from_maxwell(Some(&profile()), environment, out) })
}

fn emit(
    shader: &SwShader,
    runtime: *const SwRuntimeInfo,
    bindings: *mut SwBindings,
) -> Result<Box<SwModule>, SwStatus> {
    let mut emitter = owned(|out| sw_emitter_new(out)).unwrap();
    owned(|out| unsafe { sw_emit_stage(Some(&mut emitter), Some(shader), runtime, 1, bindings, out) })
}

fn words(shader: &SwShader) -> Vec<u32> {
    let (module, mut info) = (emit(shader, null(), null_mut()).unwrap(), sized!(SwModuleInfo));
    assert_eq!(unsafe { sw_module_info(Some(&module), &mut info) }, SW_OK);
    unsafe { std::slice::from_raw_parts(info.words, info.word_count) }.to_vec()
}

#[test]
fn bad_arguments_are_named() {
    let code = [0, EXIT, 0, 0];
    assert_eq!(translate(null()).err(), Some(SW_ERROR_ARGUMENT));
    assert_eq!(translate(&SwEnvironment { read_code: None, ..compute(&code) }).err(), Some(SW_ERROR_ARGUMENT));
    assert_eq!(last_error(), "`read_code` is NULL");
    assert_eq!(translate(&SwEnvironment { size: 0, ..compute(&code) }).err(), Some(SW_ERROR_ARGUMENT));
    assert!(last_error().contains("`size` of the SwEnvironment"));

    let state = SwRuntimeInfo { alpha_test_func: 99, ..sized!(SwRuntimeInfo) };
    assert_eq!(emit(&translate(&compute(&code)).unwrap(), &state, null_mut()).err(), Some(SW_ERROR_ARGUMENT));
    assert_eq!(last_error(), "`alpha_test_func` cannot be 99");
    assert_eq!(owned(|out| unsafe { sw_profile_new(c"disabel = []".as_ptr(), out) }).err(), Some(SW_ERROR_ARGUMENT));
    assert!(last_error().contains("did you mean `disable`"), "{}", last_error());
    assert_eq!(unsafe { sw_profile_set_feature(Some(&mut profile()), c"int65".as_ptr(), 0) }, SW_ERROR_ARGUMENT);
}

#[test]
fn an_answer_that_means_nothing_fails_the_call() {
    unsafe extern "C" fn no_dim(_: *mut c_void, _: *const SwHandle, _: *mut SwTextureType) -> u32 {
        1
    }
    let code = [0, QUERY[0], QUERY[1], EXIT];
    let environment = SwEnvironment { read_texture: Some(no_dim), ..compute(&code) };
    assert_eq!(translate(&environment).err(), Some(SW_ERROR_ARGUMENT));
    assert_eq!(last_error(), "`dim` cannot be 0");
}

#[test]
fn an_unknown_instruction_is_refused_unless_the_host_is_lenient() {
    let code = [0, 0xffff_ffff_fff7_ffff, EXIT, 0];
    assert_eq!(translate(&compute(&code)).err(), Some(SW_ERROR_REFUSED));
    assert!(last_error().contains("at 0x0008"), "{}", last_error());
    let shader = translate(&SwEnvironment { is_lenient: 1, ..compute(&code) }).unwrap();
    let module = emit(&shader, null(), null_mut()).unwrap();
    assert!(unsafe { CStr::from_ptr(sw_module_diagnostic(Some(&module), 0)) }.to_str().unwrap().contains("0x0008"));
    assert!(sw_module_diagnostic(Some(&module), 1).is_null());
}

#[test]
fn a_struct_of_a_newer_header_is_taken_if_its_new_fields_are_zeros() {
    #[repr(C)]
    struct Newer<T>(T, u64);

    let code = [0, QUERY[0], QUERY[1], EXIT];
    let size = size_of::<Newer<SwEnvironment>>();
    let newer = |field| translate(std::ptr::from_ref(&Newer(SwEnvironment { size, ..compute(&code) }, field)).cast());
    assert_eq!(newer(1).err(), Some(SW_ERROR_ARGUMENT));

    let mut bindings = SwBindings { unified: 5, ..sized!(SwBindings) };
    let module = emit(&newer(0).unwrap(), null(), &mut bindings).unwrap();
    let size = size_of::<Newer<SwDescriptor>>();
    let mut out = Newer(SwDescriptor { size, ..SwDescriptor::default() }, 77);
    assert_eq!(unsafe { sw_module_descriptor(Some(&module), 0, (&raw mut out).cast()) }, SW_OK);
    let Newer(descriptor, untouched) = out;
    assert_eq!((descriptor.size, untouched, descriptor.binding, bindings.unified), (size, 77, 5, 6));
    assert_eq!(descriptor.resource, SW_RESOURCE_TEXTURE);
    assert_eq!(descriptor.handle.words[0].place, SwPlace { bank: 0, offset: 0x40 });
}

#[test]
fn threads_share_a_shader_and_keep_their_own_errors() {
    let shader = translate(&compute(&[0, QUERY[0], QUERY[1], EXIT])).unwrap();
    let expected = words(&shader);
    assert!(translate(null()).is_err());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!((words(&shader), last_error()), (expected.clone(), String::new())));
        }
    });
}

#[test]
fn spirv_goes_through_the_cache_too() {
    let code = [0, QUERY[0], QUERY[1], EXIT];
    let (source, mut host) = (words(&translate(&compute(&code)).unwrap()), profile());
    let shader = owned(|out| unsafe { sw_shader_from_spirv(Some(&host), source.as_ptr(), source.len(), null(), out) });
    let shader = shader.unwrap();
    let bytes = owned(|out| sw_shader_save(Some(&shader), out)).unwrap();
    let (data, count) = (sw_bytes_data(Some(&bytes)), sw_bytes_count(Some(&bytes)));
    let load = |host: &SwProfile| owned(|out| unsafe { sw_shader_load(Some(host), data, count, out) });
    assert_eq!(words(&load(&host).unwrap()), words(&shader));
    assert_eq!(unsafe { sw_shader_fits(Some(&shader), &compute(&code)) }, SW_ERROR_STALE);
    assert_eq!(unsafe { sw_profile_set_feature(Some(&mut host), c"int64".as_ptr(), 0) }, SW_OK);
    assert_eq!(load(&host).err(), Some(SW_ERROR_STALE));
}

#[test]
fn a_key_changes_only_with_state_that_the_stage_uses() {
    // A vertex program that writes nothing.
    let (code, mut header) = ([0, EXIT, 0, 0], [0; 20]);
    header[0] = 1 | 1 << 10;
    let shader = translate(&SwEnvironment { header: header.as_ptr(), ..compute(&code) }).unwrap();
    let key = |state: SwRuntimeInfo, is_last| {
        let mut key = 0;
        assert_eq!(unsafe { sw_stage_key(Some(&shader), &state, is_last, Some(&mut key)) }, SW_OK);
        key
    };
    let (plain, points) =
        (key(sized!(SwRuntimeInfo), 1), || SwRuntimeInfo { rasterizes_points: 1, ..sized!(SwRuntimeInfo) });
    assert_eq!(key(SwRuntimeInfo { force_early_z: 1, ..sized!(SwRuntimeInfo) }, 1), plain);
    assert_eq!(key(points(), 0), plain);
    assert_ne!(key(points(), 1), plain);
}

#[test]
fn texts_keep_their_slots_and_their_state_in_the_cache() {
    let text = "!!ARBfp1.0 TEX result.color, state.fog.color, texture[3], 2D; END";
    let (start, length) = (text.as_ptr().cast(), text.len());
    let shader = owned(|out| unsafe { sw_shader_from_arb(Some(&profile()), start, length, null(), out) }).unwrap();
    let bytes = owned(|out| sw_shader_save(Some(&shader), out)).unwrap();
    let (data, count) = (sw_bytes_data(Some(&bytes)), sw_bytes_count(Some(&bytes)));
    let loaded = owned(|out| unsafe { sw_shader_load(Some(&profile()), data, count, out) }).unwrap();
    let (module, mut descriptor) = (emit(&loaded, null(), null_mut()).unwrap(), sized!(SwDescriptor));
    assert_eq!(unsafe { sw_module_descriptor(Some(&module), 0, &mut descriptor) }, SW_OK);
    assert_eq!((descriptor.resource, descriptor.slot), (SW_RESOURCE_TEXTURE_SLOT, 3));
    assert_eq!(unsafe { CStr::from_ptr(sw_module_state(Some(&module), 4)) }, c"state.fog.color");
    assert!(sw_module_state(Some(&module), 5).is_null());

    let as_tgsi = owned(|out| unsafe { sw_shader_from_tgsi(Some(&profile()), start, length, null(), out) });
    assert_eq!(as_tgsi.err(), Some(SW_ERROR_REFUSED));
    assert!(last_error().starts_with("line 1, column 1: expected VERT"));
}
