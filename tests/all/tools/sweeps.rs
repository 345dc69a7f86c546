//! Sweeps, on this machine and through a file of commands.

use super::Desk;

const BOUNDED: &str = "module main() const n = 1, m = 1; integer x; initial: x = 0; main: x < n and x' = x + m; spec small: AG(x <= 3); endmodule";
const TABLE: &str = "run      small\nn=2,m=1  holds\nn=2,m=2  holds\nn=3,m=1  holds\nn=3,m=2  violated\n";

#[test]
fn a_sweep_prints_a_row_for_each_combination() {
    let desk = Desk::with("b.act", BOUNDED);
    let ended = desk.run("alv check --set n=2..3 --timeout=60 --set=m=1..2 -- b.act");
    assert_eq!((ended.status, ended.out.as_str()), (1, TABLE), "{}", ended.err);
    let runs = &desk.json("alv check b.act --set n=3..4,m=1")["runs"];
    assert_eq!((&runs[1]["set"]["n"], &runs[1]["properties"][0]["verdict"]), (&4.into(), &"violated".into()));
    desk.refuses("alv check b.act --set k=1..2", "no parameter or constant `k`");
    desk.refuses("alv check b.act --set n=3..2", "LOW..HIGH");
    desk.refuses("alv check b.act --set n=1..9999999999", "more runs than the limit");
}

#[test]
fn gnu_parallel_gives_the_same_table_and_what_is_missing_is_named() {
    let desk = Desk::with("it's $b.act", BOUNDED);
    assert_eq!(desk.run(r#"alv check "it's \$b.act" --set n=2..3,m=1..2 --jobs-file "my jobs""#).status, 0);
    let ran = desk.run("parallel < 'my jobs'");
    let merged = desk.run("alv report 'my jobs'");
    assert_eq!((merged.status, merged.out.as_str()), (1, TABLE), "{}{}", ran.err, merged.err);

    desk.write("my jobs.results/n=3,m=2.json", "{\"proper");
    let merged = desk.run("rm 'my jobs.results/n=2,m=1.json'; alv report 'my jobs'");
    assert_eq!((merged.status, merged.out.matches("missing").count()), (3, 2));
    assert!(merged.err.contains("n=2,m=1.json") && merged.err.contains("n=3,m=2.json"), "{}", merged.err);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for command in ["completions zsh", "simulate specs/bakery.act --steps 3000", "check specs/mutex.act", "--help"] {
        assert_eq!(Desk::new().run(&format!("alv {command} | true")).err, "");
    }
}

#[test]
fn a_terminated_sweep_ends_its_runs_and_prints_what_it_has() {
    let endless = "const n: 1; var x: 0..1; startstate begin x := 0 end; rule begin x := 1 - x end;
        invariant forall i: 1..(n - 1) * 1000000000000000 + 1 do i + x > 0 end;";
    let desk = Desk::with("slow.m", endless);
    // `cat` ends only when no run holds the pipe on descriptor 3.
    let ended = desk.run("{ nohup alv check slow.m --set n=1..3 --threads 1 3>&1 & sleep 1; kill -HUP $!; sleep 1; kill $! || echo gone; } | timeout 20 cat");
    let rows = Vec::from_iter(ended.out.lines().skip(1).map(|row| row.contains("interrupted")));
    assert_eq!((ended.status, rows), (0, vec![false, true, true]), "{}{}", ended.out, ended.err);
}

#[test]
fn every_command_refuses_a_name_that_is_set_twice() {
    for command in ["check", "check --jobs-file j", "simulate", "translate", "synth -o out"] {
        Desk::with("b.act", BOUNDED).refuses(&format!("alv {command} b.act --set n=2 --set n=3"), "set twice");
    }
}

#[test]
fn an_output_keeps_its_links_and_permissions_and_is_whole_or_untouched() {
    let desk = Desk::with("real", "old");
    let translate = "alv translate specs/oven.scxml -o";
    desk.run("chmod 600 real; mkdir sub; ln -s ../real sub/link; ln -s /dev/stdout out");
    desk.refuses(&format!("trap '' XFSZ; ulimit -f 1; {translate} sub/link"), "cannot write");
    assert_eq!(desk.read("real"), "old");
    assert_eq!(desk.run(&format!("{translate} sub/link && test -L sub/link && stat -c %a real")).out, "600\n");
    desk.run(&format!("{{ {translate} out; echo more; }} >> log"));
    assert_eq!(desk.read("log"), desk.read("real") + "more\n");
}
