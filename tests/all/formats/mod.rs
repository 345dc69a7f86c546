//! Counter systems, Horn clauses, translations and certificates, judged by Z3 and by enumeration.

mod certificates;
mod counters;
mod horn;
mod unbounded;
mod wide;

use std::path::Path;

use assert_cmd::Command;

/// What `alv` did.
struct Ran {
    status: i32,
    out: String,
    err: String,
}

/// Runs `alv COMMAND FILE OPTIONS` in `folder`, on a file with this text.
fn alv(folder: &Path, command: &str, (name, text): (&str, &str), options: &[&str]) -> Ran {
    std::fs::write(folder.join(name), text).unwrap();
    let mut alv = Command::new(env!("CARGO_BIN_EXE_alv"));
    let output = alv.current_dir(folder).args([command, name]).args(options).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), out, err }
}

fn check(file: (&str, &str), options: &[&str]) -> Ran {
    alv(tempfile::tempdir().unwrap().path(), "check", file, options)
}

/// Z3's lines of output for each script. One process runs them all.
fn z3(scripts: &[String]) -> Vec<Vec<String>> {
    let input: String = scripts.iter().map(|script| format!("{script}\n(echo \"next\")\n(reset)\n")).collect();
    let output = Command::new("z3").args(["-in", "-T:100"]).write_stdin(input).output().expect("`z3` is on the PATH");
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = |part: &str| part.lines().map(str::to_owned).collect();
    let answers: Vec<Vec<String>> = text.split_terminator("next\n").map(lines).collect();
    assert_eq!(answers.len(), scripts.len(), "{text}");
    answers
}

/// Asserts that Z3 gives `answer` to every question of every script.
fn assert_z3_answers(answer: &str, scripts: &[String]) {
    for (script, answers) in scripts.iter().zip(z3(scripts)) {
        assert_eq!(answers, vec![answer; script.matches("\n(check-sat)").count()], "{script}");
        assert!(!answers.is_empty(), "{script}");
    }
}
