use shell::path::{matches, within};
use shell::{Action, Place, analyse_patch};

use crate::PLACE;

#[test]
fn paths_resolve_as_the_system_would() {
    for (written, resolved) in [
        ("a/./b//../c", "/work/app/a/c"),
        ("../../../..", "/"),
        ("~/.ssh", "/home/me/.ssh"),
        ("out/../x", "/srv/x"),
        (r"C:\Users\me\..\you", "/c/Users/you"),
    ] {
        assert_eq!(PLACE.resolve(written), resolved);
    }
    let circular = Place { link: &|_| Some("/again".into()), ..PLACE };
    assert!(!within(&circular.resolve("a"), "/"));
}

#[test]
fn within_compares_whole_names() {
    assert!(within("/work/app/a", "/work/app") && within("/work/app", "/work/app"));
    assert!(!within("/work/apple", "/work/app") && !within("/work/*/a", "/work/app"));
}

#[test]
fn a_path_with_wildcards_matches_what_it_could_expand_to() {
    for path in ["/h/.aws/credentials", "/h/.AWS/Credentials", "/h/.aws/*", "/h/.a?s/cred*", "/h/.[a]ws/*s", "/h/.*/*"]
    {
        assert!(matches(path, "**/.aws/credentials"), "{path}");
    }
    for path in ["/h/*/*", "/h/.aws/config", "/h/aws/credentials", "/h/.aws/credentials/x"] {
        assert!(!matches(path, "**/.aws/credentials"), "{path}");
    }
    assert!(matches("/e*/shadow", "/etc/shadow") && matches("/h/.ssh", "**/.ssh/**") && !matches("/h/*", "**/id_rsa"));
}

#[test]
fn a_patch_names_the_files_that_it_changes() {
    let patch =
        "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: ../b\r\n+*** Add File: c\r\n*** Delete File: d\r\n";
    let files = analyse_patch(patch, &PLACE).files;
    let changes: Vec<_> = files.iter().map(|access| (access.action, access.path.as_str())).collect();
    assert_eq!(changes, [(Action::Write, "/work/app/a"), (Action::Write, "/work/b"), (Action::Delete, "/work/app/d")]);
}
