//! Works out what a shell command would run, without running it.
