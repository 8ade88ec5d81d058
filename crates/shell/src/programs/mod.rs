//! What well-known programs do with their arguments.

mod arguments;
mod builtins;
mod cleaners;
mod embedded;
mod files;
mod find;
mod git;
mod interpreters;
mod output;
mod transfer;
mod wrappers;

use std::rc::Rc;

use arguments::Arguments;

use crate::glob::WILDCARDS;
use crate::run::{Input, Outcome, Run, State, States};
use crate::text::{Text, among};
use crate::{Action, Command, UNKNOWN, path};

/// Each family gives an outcome for its own programs and `None` for the rest.
const FAMILIES: [fn(&mut Call) -> Option<Outcome>; 9] = [
    builtins::run,
    interpreters::run,
    wrappers::run,
    git::run,
    find::run,
    transfer::run,
    files::run,
    embedded::run,
    output::run,
];

/// One command while it is being worked out.
struct Call<'a, 'p> {
    run: &'a mut Run<'p>,
    program: &'a str,
    words: &'a [Text],
    state: Rc<State>,
    input: Input<'a>,
    facts: Command,
}

impl Run<'_> {
    /// Follows one command whose words are expanded.
    pub(crate) fn call(&mut self, words: &[Text], state: &Rc<State>, input: Input) -> Outcome {
        let Some((first, words)) = words.split_first() else { return Outcome::passing(state) };
        self.nested(state, |run| {
            run.spend(words.iter().map(|word| word.value.len() + 16).sum());
            let name = path::name(&first.value).to_lowercase();
            // A package runner takes `name@version`.
            let unversioned = name.split_once('@').map_or(name.as_str(), |(name, _)| name);
            let program = if first.value == "." { "." } else { unversioned.trim_end_matches(".exe") };
            let facts = Command {
                program: program.into(),
                words: words.iter().map(|word| word.value.clone()).collect(),
                directory: state.directory.clone(),
                fed_by: input.iter().flat_map(|input| input.sources.iter().cloned()).collect(),
                ..Command::default()
            };
            let slot = run.reserve();
            let mut call = Call { run, program, words, state: Rc::clone(state), input, facts };
            call.arguments("");
            let mut outcome = call.dispatch(first);
            let inputs = words.iter().chain(input).flat_map(|text| text.sources.iter().cloned());
            if !outcome.output.value.is_empty() {
                outcome.output.sources.extend(inputs.chain([program.into()]));
            }
            call.run.record(slot, call.facts);
            outcome
        })
    }
}

impl Call<'_, '_> {
    fn dispatch(&mut self, first: &Text) -> Outcome {
        if self.program.contains(WILDCARDS) && !among(self.program, "[ [[") {
            self.runs_code_from(first);
            self.run.unclear("the name of a program in it is only known at run time");
        }
        if let Some(body) = self.state.functions.get(&first.value).cloned() {
            self.run.uncalled.remove(&first.value);
            let mut inner = Rc::clone(&self.state);
            Rc::make_mut(&mut inner).variables.insert("@".into(), self.words.into());
            return self.run.statement(&body, &inner, self.input).landed().restoring("@", &self.state);
        }
        if let Some(script) = self.run.content(&self.state, &first.value).filter(|_| first.value.contains('/')) {
            return interpreters::run_file(self, &script);
        }
        FAMILIES.iter().find_map(|family| family(self)).unwrap_or_else(|| self.unknown_program())
    }

    fn unknown_program(&mut self) -> Outcome {
        self.words.iter().for_each(|word| self.mention(&word.value));
        cleaners::note_deletions(self);
        wrappers::guess(self);
        // It may be a wrapper that sets variables, as in `dotenv -- printenv`.
        let is_listing = |word: &Text| among(&word.value, "env printenv");
        match self.words.iter().position(is_listing) {
            Some(at) if at > 0 && (self.words[at].value == "printenv" || at + 1 == self.words.len()) => {
                self.prints_variables(&self.words[at + 1..])
            }
            _ => self.opaque(),
        }
    }

    /// Splits the words with options anywhere, and records that reading.
    fn arguments(&mut self, valued: &str) -> Arguments {
        self.read_as(Arguments::anywhere(self.words, valued))
    }

    fn read_as(&mut self, arguments: Arguments) -> Arguments {
        self.facts.options = arguments.options.iter().map(|(name, _)| name.clone()).collect();
        self.facts.operands = arguments.operands.iter().map(|operand| operand.value.clone()).collect();
        arguments
    }

    fn touch<'t>(&mut self, action: Action, recursive: bool, paths: impl IntoIterator<Item = &'t Text>) {
        for path in paths {
            // A name that came from `find` stands for a whole search, whatever is then done to each file.
            let searched = action == Action::Delete && path.sources.iter().any(|source| among(source, "find fd"));
            self.run.touch(&self.state, action, &path.value, recursive || searched, self.program);
        }
    }

    /// Notes the paths in a word of unknown meaning, such as `--key=FILE`, `@FILE` or `FILE:/mount`.
    fn mention(&mut self, word: &str) {
        if word.contains("://") && !word.starts_with("file://") || word.contains('\n') {
            return;
        }
        let looks_like_path = |piece: &&str| piece.contains(['/', '.', '~']) && !piece.contains(' ');
        for piece in word.split(['=', '@', ':', ',']).filter(looks_like_path) {
            self.run.touch(&self.state, Action::Mention, piece, false, self.program);
        }
    }

    fn runs_code_from(&mut self, code: &Text) {
        self.facts.runs_output_of.extend(code.sources.iter().cloned());
    }

    /// Runs text in a shell of its own.
    fn shell_out(&mut self, script: &Text) -> Outcome {
        self.runs_code_from(script);
        self.run.script(script, &self.state, self.input).of_child(&self.state)
    }

    fn start(&mut self, words: &[Text]) -> Outcome {
        self.run.call(words, &self.state, self.input).of_child(&self.state)
    }

    /// Does `work` in another directory, as `git -C` does.
    fn inside(&mut self, directories: &[&Text], work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = Rc::clone(&self.state);
        for directory in directories {
            let directory = self.run.at(&self.state, |place| place.resolve(&directory.value));
            Rc::make_mut(&mut self.state).move_to(directory);
        }
        self.facts.directory.clone_from(&self.state.directory);
        work(self).of_child(&outer)
    }

    fn store(&mut self, written: &str, mut content: Text) {
        content.sources.insert(self.program.into());
        let path = self.run.absolute(&self.state, written);
        Rc::make_mut(&mut self.state).contents.insert(path, content.into());
    }

    fn prints(&self, output: Text) -> Outcome {
        Outcome::either_way(States::one(&self.state), output)
    }

    /// Prints the names that `patterns` describe, one to a line.
    fn lists(&self, patterns: impl IntoIterator<Item = String>) -> Outcome {
        self.prints(Text {
            listing: true,
            ..Text::new(patterns.into_iter().map(|line| line + "\n").collect::<String>())
        })
    }

    /// Prints the variables of these names, or with none the whole environment.
    fn prints_variables(&self, names: &[Text]) -> Outcome {
        let names = names.iter().map(|name| name.value.as_str()).chain(names.is_empty().then_some("*"));
        self.prints(Text::of_variables(names))
    }

    fn opaque(&self) -> Outcome {
        self.prints(Text::new(UNKNOWN))
    }

    fn silent(&self) -> Outcome {
        self.prints(Text::default())
    }
}
