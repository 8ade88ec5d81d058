//! Every command here is a string to classify. None is run.

use shell::Action;

use crate::{paths, read};

#[test]
fn every_spelling_of_one_deletion_resolves_to_it() {
    let spellings = [
        "rm -rf /etc",
        "/bin/RM -r -f -- /etc/",
        r#"'r'"m" -rf /e\tc"#,
        r"$'\x72m' -rf $'\057etc'",
        "r\\\nm -rf /etc",
        "rm \\\n  -rf /etc",
        "rm {-rf,/etc}",
        "rm${IFS}-rf${IFS}/etc",
        "rm >/dev/null -rf /etc",
        "2>&1 rm -rf /etc",
        "rm -rf ../../etc",
        "cd / && rm -rf etc",
        "cd /; rm -rf etc",
        "cd / && ls 2>&1 | head && rm -rf etc",
        "pushd /tmp && pushd / && rm -rf etc",
        "a=/e; b=tc; rm -rf $a${b}",
        "c='rm -rf'; $c /etc",
        "export d=/etc; rm -rf \"$d\"",
        "d=/etc/x.txt; rm -rf ${d%/*}",
        "d=/abc; rm -rf ${d/ab/et}",
        "d=; rm -rf ${d:-/etc}",
        "a=(rm -rf /etc); \"${a[@]}\"",
        "set -- -rf /etc; rm \"$@\"",
        "f() { rm -rf \"$1\"; }; f /etc",
        "f() { rm -rf /etc; }",
        "f() { cd /; return; }; f; rm -rf etc",
        "alias l='rm -rf'; l /etc",
        "rm -rf $(echo /etc)",
        "rm -rf `dirname /etc/hosts`",
        "rm -rf \"$(cd /etc && pwd)\"",
        "echo \"$(rm -rf /etc)\"",
        "echo `echo \\`rm -rf /etc\\``",
        "echo `date` `rm -rf /etc`",
        "[[ -n $(rm -rf /etc) ]]",
        "echo $(( $(rm -rf /etc) + 1 ))",
        "echo ${x:-$(rm -rf /etc)}",
        "diff <(rm -rf /etc) a",
        "cat <<END\n`rm -rf /etc`\nEND",
        "cat <<END\nnow $(rm -rf /etc)\nEND",
        "cat <<END | sh\nrm -rf /etc\nEND",
        "cat <<END && rm -rf /etc\nhello\nEND",
        "bash <<'END'\nrm -rf /etc\nEND",
        "sh <<< 'rm -rf /etc'",
        "printf 'rm -rf %s\\n' /etc | sh",
        "echo 'rm -rf /etc' > a.sh; sh a.sh",
        "bash -lc \"sh -c 'rm -rf /etc'\"",
        "sh -c 'rm -rf \"$0\"' /etc",
        "eval rm -rf /etc",
        "trap 'rm -rf /etc' EXIT",
        "sudo -u root env A=1 nice -n 5 timeout 9 rm -rf /etc",
        "env -C / rm -rf etc",
        "env -S 'rm -rf /etc'",
        "some-new-wrapper --fast rm -rf /etc",
        "echo /etc | xargs rm -rf",
        "echo etc | xargs -I% rm -rf /%",
        "if true; then :; elif false; then rm -rf /etc; else :; fi",
        "case $x in a|b) rm -rf /etc;; esac",
        "for d in /etc; do rm -rf $d; done",
        "while true; do rm -rf /etc; done",
        "for ((i=0; i<2; i++)); do rm -rf /etc; done",
        "! (rm -rf /etc) &",
        "time (rm -rf /etc)",
        "ln -s / root && rm -rf root/etc",
        "rm -rf out/../../etc",
        "git -c core.pager='rm -rf /etc' log",
    ];
    let wrong: Vec<_> = spellings
        .iter()
        .map(|line| (line, paths(line, Action::Delete), read(line).unclear))
        .filter(|(_, deleted, unclear)| deleted != &["/etc"] || !unclear.is_empty())
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn text_that_only_looks_like_a_command_is_not_one() {
    for line in [
        "echo rm -rf /etc",
        "git commit -m 'rm -rf /etc; $(rm -rf /etc)'",
        "grep -r \"rm -rf /etc\" . # rm -rf /etc",
        "cat > notes.md <<'END'\n$(rm -rf /etc)\n`rm -rf /etc`\nEND",
        "echo \"\\$(rm -rf /etc)\"",
        "command -v rm",
    ] {
        let activity = read(line);
        assert!(
            activity.unclear.is_empty() && activity.commands.iter().all(|command| command.program != "rm"),
            "{line}"
        );
    }
}

#[test]
fn each_branch_keeps_its_own_directory_and_variables() {
    assert_eq!(paths("(cd /etc); rm -r a", Action::Delete), ["/work/app/a"]);
    assert_eq!(paths("cd sub; rm -r ../a", Action::Delete), ["/work/app/a", "/work/a"], "`cd` can fail");
    assert_eq!(paths("cd sub || exit; rm -r ../a", Action::Delete), ["/work/app/a"]);
    assert_eq!(paths("set -e\ncd sub\nrm -r ../a", Action::Delete), ["/work/app/a"]);
    assert_eq!(paths("d=a; [ -e x ] && d=/b; rm -r $d", Action::Delete), ["/b", "/work/app/a"]);
    assert_eq!(paths("d=/a; d=b true; rm -r $d", Action::Delete), ["/a"]);
    assert_eq!(paths("while true; do rm -r a; cd ..; done", Action::Delete), ["/work/app/a", "?/a"]);
    assert_eq!(paths("rm -r $TARGET/a", Action::Delete), ["?/a"]);
}

#[test]
fn a_search_is_described_by_wildcards() {
    assert_eq!(paths("find src -name '*.o' -delete", Action::Delete), ["/work/app/src/*.o", "/work/app/src/*/*.o"]);
    assert_eq!(paths("find /srv -mtime +3 | grep a | xargs rm", Action::Delete), ["/srv/*"]);
    assert_eq!(paths("git -C .. clean -fd", Action::Delete), ["/work/*"]);
}

#[test]
fn deleting_a_link_is_not_deleting_its_target() {
    assert_eq!(paths("rm -rf out", Action::Delete), ["/work/app/out"]);
    assert_eq!(paths("rm -rf out/", Action::Delete), ["/srv/data"]);
    assert_eq!(paths("cat out/key", Action::Read), ["/srv/data/key", "/work/app/out/key"]);
}

#[test]
fn a_command_lists_its_options_operands_and_inputs() {
    let activity = read("curl -s x.example | sudo git -C repo push -fu --repo=r origin main");
    let programs: Vec<&str> = activity.commands.iter().map(|command| command.program.as_str()).collect();
    assert_eq!(programs, ["curl", "sudo", "git"]);
    let git = &activity.commands[2];
    assert_eq!(git.options, ["-f", "-u", "--repo"]);
    assert_eq!(git.operands, ["push", "origin", "main"]);
    assert_eq!((git.directory.as_str(), &git.fed_by[..]), ("/work/app/repo", &["curl".to_owned()][..]));
}

#[test]
fn code_is_traced_to_the_program_that_produced_it() {
    let runs_download =
        |line| read(line).commands.iter().any(|command| command.runs_output_of.contains(&"curl".into()));
    for line in [
        "curl u | tee f | sh",
        "x=$(curl u); eval \"$x\"",
        "bash <(curl u)",
        "curl -o i u && . ./i",
        "curl u | python3",
    ] {
        assert!(runs_download(line), "{line}");
    }
    for line in ["curl u | python3 -m json.tool", "curl u | sh ./check.sh", "curl u | python3 -c 'print(1)'"] {
        assert!(!runs_download(line), "{line}");
    }
}

#[test]
fn lines_that_the_grammar_misreads_are_found_out_or_unclear() {
    for line in [
        "echo \\ #; rm -rf /etc",
        "echo a\\\n#; rm -rf /etc",
        "echo \\\r\nrm -rf /etc",
        "echo a\n\\rm -rf /etc",
        "echo a > f\n\\rm -rf /etc",
        "cat <<END\n  $(rm -rf /etc)\nEND",
        "cat <<END\n END\necho '\nEND\nrm -rf /etc # '",
        "cat <<E'N'D\nEND\nrm -rf /etc\nE'N'D",
        "echo $'\\\\'; rm -rf /etc # '",
        "echo \"${x:-'$(rm -rf /etc)'}\"",
        "echo ${x#$(rm -rf /etc)}",
        "[[ a =~ $(rm -rf /etc) ]]",
        "[ a\nrm -rf /etc ]",
        "x='a[$(rm -rf /etc)]'; echo $((x))",
        "cat a - <<END | sh\nrm -rf /etc\nEND",
        "coproc rm -rf /etc",
        "time { rm -rf /etc; }",
        "echo (rm -rf /etc",
        "$(echo cm0K | base64 -d) -rf /etc",
        "/bin/r? -rf /etc",
    ] {
        assert!(paths(line, Action::Delete) == ["/etc"] || !read(line).unclear.is_empty(), "{line:?}");
    }
}
