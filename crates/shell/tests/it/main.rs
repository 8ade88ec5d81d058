mod bounds;
mod lines;
mod paths;

use shell::{Action, Activity, Place, analyse};

/// `/work/app/out` is a link to `/srv/data`.
const PLACE: Place = Place {
    directory: "/work/app",
    project: "/work/app",
    home: "/home/me",
    link: &|path| (path == "/work/app/out").then(|| "/srv/data".into()),
};

fn read(line: &str) -> Activity {
    analyse(line, &PLACE)
}

fn paths(line: &str, action: Action) -> Vec<String> {
    let files = read(line).files.into_iter().filter(|access| access.action == action);
    files.map(|access| access.path.replace(shell::UNKNOWN, "?")).collect()
}
