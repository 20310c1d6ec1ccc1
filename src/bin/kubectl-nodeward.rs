//! Makes `kubectl nodeward` work, by handing over to the `nodeward` that is installed beside it.

use std::{
    env, io,
    io::Write as _,
    os::unix::process::CommandExt as _,
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    let beside = env::current_exe().map(|path| path.with_file_name("nodeward")).ok().filter(|path| path.is_file());
    let program = beside.unwrap_or_else(|| "nodeward".into());
    let error = Command::new(program).arg0("kubectl nodeward").args(env::args_os().skip(1)).exec();
    let _ =
        writeln!(io::stderr(), "error: cannot start nodeward, which must be beside this plugin or on PATH: {error}");
    ExitCode::FAILURE
}
