//! The facts that an analysis gives.

/// Everything that a command line may do, on any of its branches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Activity {
    /// In the order met. A wrapper such as `sudo` and the command that it wraps are both listed.
    pub commands: Vec<Command>,
    pub files: Vec<Access>,
    /// The environment variables whose values it may print: names, words searched for among them, or `*` for all.
    pub shown: Vec<String>,
    /// Why the lists above may be incomplete. Empty when the whole line was understood.
    pub unclear: Vec<String>,
    /// The steps taken, for callers that meter their work.
    pub work: usize,
}

/// One program that would be started, or one built-in that would run.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Command {
    /// In lower case, without its folder or `.exe`.
    pub program: String,
    /// The arguments after quoting, variables and substitutions are resolved. Wildcards stay as written.
    pub words: Vec<String>,
    /// `-rf` gives `-r` and `-f`; `--depth=1` gives `--depth`.
    pub options: Vec<String>,
    /// The words that are neither options nor their values. For `git` the first is the subcommand.
    pub operands: Vec<String>,
    pub directory: String,
    /// The programs whose output reaches its standard input.
    pub fed_by: Vec<String>,
    /// The programs whose output it runs as code.
    pub runs_output_of: Vec<String>,
    /// Source text in another language that it was handed, as by `python -c`.
    pub code: String,
    /// It is a shell that waits for someone to type commands.
    pub interactive: bool,
}

/// One use of a file or folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub action: Action,
    /// Absolute and free of `..`, or starting with [`crate::UNKNOWN`].
    pub path: String,
    /// The word that named it.
    pub written: String,
    /// The action reaches everything below the path.
    pub recursive: bool,
    /// The program, or `<` or `>` for a redirection.
    pub by: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Read,
    Write,
    Delete,
    /// Named to a program whose use of it is not known.
    Mention,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Mention => "mention",
        }
    }
}
