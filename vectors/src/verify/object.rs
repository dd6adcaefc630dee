//! A view of a vector file that keeps account of what was done with each member.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;

use hubcheck_wire::hex;
use serde::Deserialize;
use serde_json::Value;

use super::{FileOutcome, Walk};

/// Members that only describe, at any depth. A walk may still compare one.
const PROSE: [&str; 4] = ["about", "description", "name", "note"];
/// How much of a value a failure repeats.
const QUOTED_CHARS: usize = 72;

/// An error ends the walk of one case, or of the file, and says why.
pub(super) type Checked<T = ()> = Result<T, String>;

/// An object, or an array, in the file.
#[derive(Clone)]
pub(super) struct Object<'a> {
    value: &'a Value,
    path: String,
    ledger: &'a RefCell<Ledger>,
}

#[derive(Default)]
struct Ledger {
    uses: BTreeMap<String, Use>,
    failures: Vec<String>,
}

/// In rising strength: a member counts once, as the most that was done with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Prose,
    Input,
    Reproduced,
    Refused,
    Failed,
}

/// Walks a document and counts.
pub(super) fn walk(name: &str, document: &Value, walk: Walk) -> FileOutcome {
    let ledger = RefCell::default();
    let root = Object { value: document, path: String::new(), ledger: &ledger };
    root.attempt(walk);
    let mut uncovered = Vec::new();
    root.find_uncovered(&mut uncovered);
    let Ledger { uses, failures } = ledger.take();
    let count = |wanted| uses.values().filter(|&&used| used == wanted).count();
    FileOutcome {
        reproduced: count(Use::Reproduced),
        refused: count(Use::Refused),
        inputs: count(Use::Input),
        failures,
        uncovered,
        ..FileOutcome::new(name)
    }
}

impl<'a> Object<'a> {
    /// Whether an optional member is there.
    pub(super) fn has(&self, name: &str) -> bool {
        self.value.get(name).is_some()
    }

    /// A nested object.
    pub(super) fn at(&self, name: &str) -> Checked<Self> {
        let value = self.value.get(name).ok_or_else(|| self.about(name, "is missing"))?;
        Ok(self.child(self.path_of(name), value))
    }

    /// The elements of a list, of which there has to be one.
    pub(super) fn list(&self, name: &str) -> Checked<Vec<Self>> {
        let list = self.at(name)?;
        let elements = Some(list.children()).filter(|it| list.value.is_array() && !it.is_empty());
        elements.ok_or_else(|| self.about(name, "is not a list with elements"))
    }

    /// Walks each case of a list; one that breaks off does not stop the others.
    pub(super) fn each(&self, name: &str, check: impl Fn(&Self) -> Checked) -> Checked {
        self.list(name)?.iter().for_each(|case| case.attempt(&check));
        Ok(())
    }

    /// Reads an input.
    pub(super) fn get<T: Deserialize<'a>>(&self, name: &str) -> Checked<T> {
        let member = self.at(name)?;
        member.mark(Use::Input);
        T::deserialize(member.value).map_err(|cause| self.about(name, cause))
    }

    /// Reads every member as an input.
    pub(super) fn whole(&self) -> &'a Value {
        self.children().iter().for_each(|it| it.mark(Use::Input));
        self.value
    }

    /// Reads an input that is written in hex.
    pub(super) fn bytes(&self, name: &str) -> Checked<Vec<u8>> {
        self.works(name, hex::decode(&self.get::<&str>(name)?.to_ascii_lowercase()))
    }

    /// Reads an input of `N` bytes in hex.
    pub(super) fn array<const N: usize>(&self, name: &str) -> Checked<[u8; N]> {
        let bytes = self.bytes(name)?.try_into();
        bytes.map_err(|_| self.about(name, format_args!("does not have {N} bytes")))
    }

    /// The result of a step that has to succeed on the member `name`.
    pub(super) fn works<T>(&self, name: &str, step: Result<T, impl Display>) -> Checked<T> {
        step.map_err(|cause| self.about(name, cause))
    }

    /// Declares a member to be prose.
    pub(super) fn prose(&self, name: &str) {
        self.at(name).iter().for_each(|member| member.mark(Use::Prose));
    }

    /// Compares a member with what we computed.
    pub(super) fn is(&self, name: &str, ours: impl Into<Value>) {
        self.compare(name, &ours.into(), Use::Reproduced);
    }

    /// Compares a member in hex with what we computed.
    pub(super) fn is_bytes(&self, name: &str, ours: impl AsRef<[u8]>) {
        let ours = ours.as_ref();
        let agreement = self.bytes(name).and_then(|theirs| {
            let at = theirs.iter().zip(ours).take_while(|(a, b)| a == b).count();
            let rest = |bytes: &[u8]| hex::encode(&bytes[at..]).into();
            let differing = |how| self.about(name, format_args!("from byte {at} on, {how}"));
            equal(&rest(&theirs), &rest(ours)).map_err(differing)
        });
        self.settle(self.path_of(name), agreement, Use::Reproduced);
    }

    /// Compares a member that holds a verdict. One other than `acceptance` is a refusal.
    pub(super) fn is_verdict<T: Into<Value> + PartialEq>(
        &self,
        name: &str,
        ours: T,
        acceptance: T,
    ) {
        let used = if ours == acceptance { Use::Reproduced } else { Use::Refused };
        self.compare(name, &ours.into(), used);
    }

    /// Demands that this case, which has no member for its verdict, was refused.
    pub(super) fn is_refused(&self, refused: bool) {
        let accepted = || format!("{}: has to be refused, but we accept it", self.path);
        let agreement = refused.then_some(()).ok_or_else(accepted);
        self.settle(format!("{} refused", self.path), agreement, Use::Refused);
    }

    /// A sentence about a member. The cause may quote the file, so it is made harmless.
    pub(super) fn about(&self, name: &str, cause: impl Display) -> String {
        let cause = cause.to_string().replace(char::is_control, "\u{fffd}");
        format!("{}: {cause}", self.path_of(name))
    }

    fn compare(&self, name: &str, ours: &Value, used: Use) {
        let agreement =
            self.at(name).and_then(|member| self.works(name, equal(member.value, ours)));
        self.settle(self.path_of(name), agreement, used);
    }

    fn settle(&self, path: String, agreement: Checked, used: Use) {
        let mut ledger = self.ledger.borrow_mut();
        ledger.note(path, if agreement.is_ok() { used } else { Use::Failed });
        ledger.failures.extend(agreement.err());
    }

    fn attempt(&self, check: impl Fn(&Self) -> Checked) {
        let failure = check(self).err();
        self.ledger.borrow_mut().failures.extend(failure);
    }

    fn mark(&self, used: Use) {
        self.ledger.borrow_mut().note(self.path.clone(), used);
    }

    /// Names the largest parts that the walk did not touch.
    fn find_uncovered(&self, found: &mut Vec<String>) {
        let ledger = self.ledger.borrow();
        let name = self.path.rsplit('.').next().unwrap_or_default();
        if ledger.uses.contains_key(&self.path) || self.value.is_string() && PROSE.contains(&name) {
            return;
        }
        if self.path.is_empty() || ledger.reaches_into(&self.path) {
            self.children().iter().for_each(|child| child.find_uncovered(found));
        } else {
            found.push(self.path.clone());
        }
    }

    fn children(&self) -> Vec<Self> {
        let members = self.value.as_object().into_iter().flatten();
        let members = members.map(|(name, value)| self.child(self.path_of(name), value));
        let elements = self.value.as_array().into_iter().flatten().enumerate();
        let elements =
            elements.map(|(at, value)| self.child(format!("{}[{at}]", self.path), value));
        members.chain(elements).collect()
    }

    fn child(&self, path: String, value: &'a Value) -> Self {
        Self { value, path, ledger: self.ledger }
    }

    fn path_of(&self, name: &str) -> String {
        let dot = if self.path.is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.path, name.escape_debug())
    }
}

impl Ledger {
    fn note(&mut self, path: String, used: Use) {
        let strongest = self.uses.entry(path).or_insert(used);
        *strongest = used.max(*strongest);
    }

    fn reaches_into(&self, path: &str) -> bool {
        ['.', '['].into_iter().any(|separator| {
            let prefix = format!("{path}{separator}");
            let next = self.uses.range(prefix.clone()..).next();
            next.is_some_and(|(used, _)| used.starts_with(&prefix))
        })
    }
}

fn equal(theirs: &Value, ours: &Value) -> Checked {
    let quote = |value: &Value| {
        let text = value.to_string();
        match text.char_indices().nth(QUOTED_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    };
    let difference = || format!("the file has {}, we get {}", quote(theirs), quote(ours));
    (theirs == ours).then_some(()).ok_or_else(difference)
}
