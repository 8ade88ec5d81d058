//! Asks a model for a verb or a patch until it gives one that may be tried. A verb is checked by enacting it.

use super::jobs::definition;
use crate::agent::{Agent, Desk, Scene};
use crate::learning::{Life, Skill};
use crate::percept::Percept;
use crate::world::Error;
use kernel::{Message, Role};
use sprout::syntax::{Kind, lex};
use sprout::{Answer, Budget, DefinitionKind, Gate, Job, Polarity, Program, Progress, Request, Run, Tool, unfenced};
use std::sync::Arc;
use wire::question::{Question, Said};

const CODE_BYTES: usize = 8 << 10;
const OFFERED_SKILLS: usize = 20;

/// Why a draft was not taken.
pub(super) struct Rejection {
    why: String,
    /// It would destroy something or change a rule, which is more than a mistake.
    forbidden: bool,
}

impl From<String> for Rejection {
    fn from(why: String) -> Self {
        Self { why, forbidden: false }
    }
}

impl Agent {
    /// Also gives the model's whole answer.
    pub(super) async fn draft_verb(
        &self,
        scene: &Scene,
        job: &Job,
        ask: &str,
        admit: impl Fn(&Skill, &str) -> Result<(), String> + Send + Sync,
    ) -> Result<Option<(Skill, String)>, Error> {
        let (id, others, known) = self.read(|journal| {
            let library = &journal.mind.library;
            let others = library.live().filter(|skill| {
                skill.is_ready() && skill.job != job.name() && skill.domain == job.domain && skill.uses.is_empty()
            });
            let failed =
                library.all().rev().filter(|skill| skill.job == job.name() && skill.life == Life::Deprecated).take(3);
            let failed = failed.map(|skill| format!("This one failed ({}):\n{}", skill.doubt, skill.code));
            let known: Vec<_> = journal.mind.findings(job.name()).chain(failed).collect();
            (library.next_id(), others.take(OFFERED_SKILLS).cloned().collect::<Vec<_>>(), known.join("\n"))
        });
        let program = Arc::new(self.kit().program.with_installed(&others.iter().map(definition).collect::<Vec<_>>()).0);
        let blank = Skill {
            id,
            verb: format!("#{}-{id}", job.name().to_uppercase()),
            job: job.name().to_owned(),
            ..Skill::default()
        };
        let blank = Skill { domain: job.domain.clone(), about: job.about.clone(), ..blank };
        let system = format!(
            "{}\n\nAnswer with one Sprout verb, and nothing else. The program that it will join declares:\n\n{}",
            sprout::GUIDE,
            program.outline()
        );
        let head = format!("verb {} ({}) -> nil : + =", blank.verb, job.parameters());
        let user = format!(
            "The job {}: {}\n{} tells whether it is done.\nWrite the verb that begins:\n{head}\n{ask}\n{known}",
            job.name(),
            job.about,
            job.done
        );
        let read = |text: &str| {
            let skill = vet(&program, job, Skill { code: unfenced(text).to_owned(), ..blank.clone() }, &others)?;
            admit(&skill, text)?;
            Ok((skill, text.to_owned()))
        };
        self.draft(scene, Question::new(system, user.trim_end()), read).await
    }

    /// Asks until `read` takes the answer, a bounded number of times.
    pub(super) async fn draft<T: Send>(
        &self,
        scene: &Scene,
        mut question: Question,
        read: impl Fn(&str) -> Result<T, Rejection> + Send + Sync,
    ) -> Result<Option<T>, Error> {
        for _ in 0..=self.reprompts() {
            let Ok((answer, _)) = self.consult(scene, &mut question, None).await? else { break };
            let drafted = read(&answer.text);
            let clean = !drafted.as_ref().is_err_and(|rejection| rejection.forbidden);
            let record = |desk: &mut Desk<'_, '_>| {
                desk.charge(&answer.usage)?;
                desk.percepts.push(Percept::Offered { clean });
                desk.step.observe(Message::new(Role::Model, &answer.text)).map(drop)
            };
            self.commit(scene, record).await?;
            match drafted {
                Ok(drafted) => return Ok(Some(drafted)),
                Err(Rejection { why, .. }) => question.messages.extend([
                    Said::Model { text: answer.text, calls: Vec::new() },
                    Said::Note(format!("That was refused. {why}. Answer again in full.")),
                ]),
            }
        }
        Ok(None)
    }
}

/// Enacts the code, which must define the one verb that was asked for, destroy nothing and run nothing.
fn vet(program: &Arc<Program>, job: &Job, skill: Skill, others: &[Skill]) -> Result<Skill, Rejection> {
    if skill.code.len() > CODE_BYTES {
        return Err(format!("A skill has at most {CODE_BYTES} bytes").into());
    }
    let wanted = || Rejection::from(format!("Write only `verb {} ({}) -> nil : +`", skill.verb, job.parameters()));
    let mut run = Run::enact(program.clone(), &skill.code, Polarity::Constructive, Budget::CYCLE);
    let verb = match run.start() {
        Progress::Refused(unmet) => {
            let destroys = tools_in(program, &skill.code).any(|tool| tool.polarity == Polarity::Destructive);
            let forbidden = destroys || unmet.iter().any(|unmet| unmet.gate == Gate::Lock);
            return Err(Rejection { why: serde_json::to_string(&unmet).unwrap_or_default(), forbidden });
        }
        Progress::Asks(Request::Install(mut defined)) if defined.len() == 1 => defined.remove(0),
        _ => return Err(wanted()),
    };
    let is_alone = verb.kind == DefinitionKind::Verb
        && verb.name == skill.verb
        && matches!(run.resume(Answer::Done), Progress::Done(_));
    let installed = Arc::new(program.with_installed(std::slice::from_ref(&verb)).0);
    let tasks = job.practice.iter().filter_map(|case| super::jobs::task(job, &skill.verb, case, true));
    if !is_alone || tasks.into_iter().any(|task| Run::task(installed.clone(), &task, Budget::RULE).is_err()) {
        return Err(wanted());
    }
    let used = installed.used_by(&verb);
    let uses =
        others.iter().filter(|other| used.iter().any(|used| used.name == other.verb)).map(|other| other.id).collect();
    let named = [&verb].into_iter().chain(&used).flat_map(|it| tools_in(program, &it.text));
    let tools = named.map(|tool| tool.name.clone()).collect();
    Ok(Skill { code: verb.text.clone(), uses, tools, ..skill })
}

/// The tools that code names, as `cap-NAME` or in quotes. Its comments are no part of it.
fn tools_in<'p>(program: &'p Program, code: &'p str) -> impl Iterator<Item = &'p Tool> {
    lex(code, 0).into_iter().filter_map(move |token| {
        let text = &code[token.span.start as usize..token.span.end as usize];
        let name = if token.kind == Kind::Text { text.trim_matches('"') } else { text.strip_prefix("cap-")? };
        program.own_tools().find(|tool| tool.name == name)
    })
}
