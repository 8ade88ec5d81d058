//! The one loop: judge, load, commit, act.
