//! Runs shell commands in a scratch folder, with the freshly built `eqflow` and LLVM 22 on the path.

use std::path::Path;
use std::process::Command;
use std::sync::Once;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/..");
pub const TARGETS: [&str; 4] = ["generic", "amdgpu", "nvptx", "vulkan"];

pub struct Shell(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    /// `ir/` and `examples/` are there, and `$ROOT` is the repository.
    pub fn new() -> Self {
        let shell = Shell(tempfile::tempdir().unwrap());
        shell.ok("command -v opt-22 >/dev/null || { echo 'opt-22 is missing: run tests/install-tools' >&2; exit 1; }");
        shell.ok("cp -r \"$ROOT/tests/ir\" \"$ROOT/examples\" .");
        shell
    }

    /// The same, once `$PLUGIN` and the C library beside it are built.
    pub fn with_plugin() -> Self {
        static BUILD: Once = Once::new();
        BUILD.call_once(|| {
            // With the command among them, the library keeps the features that it has been built with.
            let arguments = ["build", "--quiet", "--workspace", "--target-dir", TARGET];
            assert!(Command::new(env!("CARGO")).args(arguments).current_dir(ROOT).status().unwrap().success());
        });
        Shell::new()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn run(&self, script: &str) -> Ran {
        let binary = Path::new(env!("CARGO_BIN_EXE_eqflow")).parent().unwrap().display();
        let path = format!("{binary}:{ROOT}/target/tools/bin:/usr/lib/llvm-22/bin:{}", std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        let output = command
            .args(["-e", "-o", "pipefail", "-c", script])
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("ROOT", ROOT)
            .env("PLUGIN", format!("{TARGET}/debug/libeqflow_plugin.so"))
            .output()
            .unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: output.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        let ran = self.run(script);
        assert_eq!(ran.status, 0, "`{script}` failed:\n{}{}", ran.out, ran.err);
        ran.out
    }

    /// The command fails with this status, prints nothing, and its error holds each of `parts`.
    #[track_caller]
    pub fn fails(&self, script: &str, status: i32, parts: &[&str]) {
        let ran = self.run(script);
        assert_eq!((ran.status, ran.out.as_str()), (status, ""), "`{script}`: {}", ran.err);
        holds(&ran.err, parts);
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(script)).unwrap()
    }
}

#[track_caller]
pub fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
