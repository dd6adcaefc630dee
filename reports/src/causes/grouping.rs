//! Sorting symptoms into faults.
//!
//! Symptoms with a key in common are one group. A group is then filed under another if it follows
//! from an earlier answer in its checks, if it shows only where one route was used, or if it is a
//! lone effect close to that other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::deed::Deed;
use super::suspect;
use super::symptom::{Symptom, stem};
use crate::member::Comparison;

/// So many routes with one catch-all answer are taken to share the fault.
const WIDESPREAD: usize = 3;
const LOSSES_OF_ONE_FAULT: usize = 6;
/// How many of a check's first symptoms may explain its later ones.
const MOST_EXPLANATIONS: usize = 64;

/// Symptoms that show one deed, by their places in the list of all.
pub type Group = Vec<usize>;

/// One fault of the hub.
pub struct FindingGroup<'a> {
    /// What the hub did.
    pub lead: Group,
    /// What followed from that.
    pub sequels: Vec<Group>,
    /// The route after whose use the lead shows, if that is all that is known.
    pub suspect: Option<&'a str>,
}

impl FindingGroup<'_> {
    pub fn symptoms(&self) -> impl Iterator<Item = usize> {
        self.lead.iter().chain(self.sequels.iter().flatten()).copied()
    }

    pub fn absorb(&mut self, other: Self) {
        self.sequels.push(other.lead);
        self.sequels.extend(other.sequels);
    }
}

/// `symptoms` holds those of each check together, in their order.
pub fn faults<'a>(symptoms: &[Symptom<'a>], usage: &suspect::Usage<'a>) -> Vec<FindingGroup<'a>> {
    let faults = file_cells(symptoms, file_sequels(symptoms, &by_keys(symptoms)));
    let faults = file_effects(symptoms, suspect::file_under_routes(symptoms, faults, usage));
    file_losses(symptoms, faults)
}

/// What a cell of the table has found is no fault of its own if the cell has misread an answer, or
/// if the route takes too much without any disturbance.
fn file_cells<'a>(
    symptoms: &[Symptom<'a>],
    faults: Vec<FindingGroup<'a>>,
) -> Vec<FindingGroup<'a>> {
    let leads = |fault: &FindingGroup| Vec::from_iter(fault.lead.iter().map(|&it| &symptoms[it]));
    let (cells, mut faults): (Vec<_>, Vec<_>) =
        faults.into_iter().partition(|it| leads(it).iter().all(|it| it.disturbance().is_some()));
    let mut holders = HashMap::new();
    for (place, fault) in faults.iter().enumerate() {
        for symptom in leads(fault) {
            let is_reading = symptom.route.starts_with("GET") || symptom.route.ends_with("/poll");
            let is_misread = is_reading && matches!(symptom.deed, Deed::Malformed { .. });
            let misreading = is_misread.then_some(Tie::Misreading(&symptom.check.id, ""));
            holders.extend(misreading.into_iter().chain(acceptance(symptom)).map(|it| (it, place)));
        }
    }
    for cell in cells {
        let ties =
            |it: &Symptom<'a>| [Tie::Misreading(&it.check.id, ""), Tie::Acceptance(it.route)];
        match leads(&cell).into_iter().flat_map(ties).find_map(|tie| holders.get(&tie)) {
            Some(&place) => faults[place].absorb(cell),
            None => faults.push(cell),
        }
    }
    faults
}

/// A hub that loses this many kinds of thing in a restart has one fault: it does not commit.
fn file_losses<'a>(
    symptoms: &[Symptom],
    mut faults: Vec<FindingGroup<'a>>,
) -> Vec<FindingGroup<'a>> {
    let is_loss =
        |fault: &FindingGroup| fault.lead.iter().all(|&it| symptoms[it].follows_a_restart());
    if faults.iter().filter(|it| is_loss(it)).count() < LOSSES_OF_ONE_FAULT {
        return faults;
    }
    let mut losses: Vec<_> = faults.extract_if(.., |it| is_loss(it)).collect();
    losses.sort_by_key(|it| it.lead.len());
    if let Some(mut widest) = losses.pop() {
        losses.into_iter().for_each(|it| widest.absorb(it));
        faults.push(widest);
    }
    faults
}

/// For each symptom, the first that shares a key with it, directly or through others.
fn by_keys(symptoms: &[Symptom]) -> Vec<usize> {
    let keys: Vec<_> = symptoms.iter().map(Symptom::keys).collect();
    let mut routes = HashMap::<_, BTreeSet<_>>::new();
    for (keys, symptom) in keys.iter().zip(symptoms) {
        routes.entry(&keys.if_widespread).or_default().insert(symptom.route);
    }
    let (mut links, mut holders) = (Vec::from_iter(0..symptoms.len()), HashMap::new());
    for (place, keys) in keys.iter().enumerate() {
        let is_widespread = routes[&keys.if_widespread].len() >= WIDESPREAD;
        for key in keys.sure.iter().chain(keys.if_widespread.iter().filter(|_| is_widespread)) {
            let holder = *holders.entry(key).or_insert(place);
            let [one, other] = [holder, place].map(|it| end_of_chain(&links, it));
            links[one.max(other)] = one.min(other);
        }
    }
    (0..symptoms.len()).map(|place| end_of_chain(&links, place)).collect()
}

fn end_of_chain(links: &[usize], mut place: usize) -> usize {
    while links[place] != place {
        place = links[place];
    }
    place
}

/// A group is a fault of its own, unless an earlier symptom accounts for each of its members.
fn file_sequels<'a>(symptoms: &[Symptom], group_of: &[usize]) -> Vec<FindingGroup<'a>> {
    let mut groups = BTreeMap::<_, Group>::new();
    let mut starts = Vec::new();
    for of_check in symptoms.chunk_by(|one, other| std::ptr::eq(one.check, other.check)) {
        starts.extend(std::iter::repeat_n(starts.len(), of_check.len()));
    }
    let earlier = |place: usize| {
        let others = (starts[place]..place).take(MOST_EXPLANATIONS);
        others.filter(move |&other| group_of[other] != group_of[place])
    };
    for (place, group) in group_of.iter().enumerate() {
        groups.entry(*group).or_default().push(place);
    }
    let mut origins = Vec::from_iter(0..symptoms.len());
    for group in groups.values() {
        let proven = |place| earlier(place).find(|&it| explains(&symptoms[it], &symptoms[place]));
        let proven: Vec<_> = group.iter().map(|&place| proven(place)).collect();
        // A report keeps only a few findings of a kind, so one proof serves for the like of it.
        let culprits: BTreeSet<_> = proven.iter().flatten().map(|&it| group_of[it]).collect();
        let alike = |place| earlier(place).find(|&it| culprits.contains(&group_of[it]));
        let found = group.iter().zip(proven).map(|(&place, it)| it.or_else(|| alike(place)));
        if let Some(found) = found.collect::<Option<Vec<_>>>() {
            group.iter().zip(found).for_each(|(&place, origin)| origins[place] = origin);
        }
    }
    let mut filed = BTreeMap::<_, BTreeMap<_, Group>>::new();
    for (place, group) in group_of.iter().enumerate() {
        let lead = group_of[end_of_chain(&origins, place)];
        filed.entry(lead).or_default().entry(*group).or_default().push(place);
    }
    let fault = |(lead, mut groups): (usize, BTreeMap<_, _>)| FindingGroup {
        lead: groups.remove(&lead).unwrap_or_default(),
        sequels: groups.into_values().collect(),
        suspect: None,
    };
    filed.into_iter().map(fault).collect()
}

/// Whether `later` follows from `earlier`, which the same check met.
fn explains(earlier: &Symptom, later: &Symptom) -> bool {
    let is_beside = earlier.shares_exchange(later);
    // A story may compare a header of an answer that is in good form.
    let is_of_story = !later.is_of_form() || Comparison::of(later.expected).is_some();
    if !earlier.is_of_form() {
        // The story has lost its footing, but that spoils the form of no other answer.
        // Nor does anything but an acceptance make a hub take a request that it must refuse.
        return is_beside || is_of_story && (earlier.accepts() || !later.accepts());
    }
    let subject = earlier.deed.subject();
    let is_named = subject.is_some_and(|it| mentions(later.expected, it));
    let is_unreadable = is_beside && earlier.deed.spoils_the_body();
    let is_sent_back = || {
        let value = earlier.excerpt.as_ref()?.fingerprint()?;
        let request = later.exchange.map(|it| &it.request);
        let texts = request.into_iter().flat_map(|it| [&*it.start_line, &it.body.content]);
        texts.chain([later.expected, later.actual]).find(|text| text.contains(&value))
    };
    is_unreadable || is_beside && is_named || is_of_story && (is_named || is_sent_back().is_some())
}

/// Files each fault that is only an effect under the closest other, if one is close.
fn file_effects<'a>(
    symptoms: &[Symptom<'a>],
    faults: Vec<FindingGroup<'a>>,
) -> Vec<FindingGroup<'a>> {
    let (effects, mut faults): (Vec<_>, Vec<_>) = faults.into_iter().partition(|fault| {
        let mut leads = fault.lead.iter().map(|&it| &symptoms[it]);
        fault.suspect.is_none() && leads.all(is_vague)
    });
    let mut holders = HashMap::new();
    for (place, fault) in faults.iter().enumerate() {
        for symptom in fault.lead.iter().map(|&it| &symptoms[it]) {
            for tie in ties_offered(symptom) {
                holders.entry(tie).or_insert(place);
            }
        }
    }
    for effect in effects {
        let leads = effect.lead.iter().map(|&it| &symptoms[it]);
        let closest = leads.clone().flat_map(ties_sought).find_map(|it| holders.get(&it).copied());
        let place = closest.unwrap_or(faults.len());
        for tie in leads.flat_map(ties_offered) {
            holders.entry(tie).or_insert(place);
        }
        match faults.get_mut(place) {
            Some(fault) => fault.absorb(effect),
            None => faults.push(effect),
        }
    }
    faults
}

/// Whether a symptom says too little of the hub to be a cause, if another is close.
fn is_vague(symptom: &Symptom) -> bool {
    match &symptom.deed {
        Deed::Effect => !symptom.is_of_form(),
        Deed::Answer { due: None, .. } => {
            symptom.accepts() && symptom.finding.is_some_and(|it| it.promise.is_none())
        }
        _ => false,
    }
}

/// What an effect may have in common with a fault.
#[derive(PartialEq, Eq, Hash)]
enum Tie<'a> {
    Rule(&'a str),
    /// The check and route of an answer with a malformed body.
    Misreading(&'a str, &'a str),
    /// The folder of a check's id.
    Folder(&'a str),
    /// A route, and a word for what is wrong there.
    Word(&'a str, &'a str),
    /// A route that took what it had to refuse.
    Acceptance(&'a str),
}

fn ties_offered<'a>(symptom: &Symptom<'a>) -> Vec<Tie<'a>> {
    match symptom.deed {
        Deed::Malformed { .. } => vec![Tie::Misreading(&symptom.check.id, symptom.route)],
        Deed::Absence | Deed::Header { .. } | Deed::Obstacle => Vec::new(),
        _ => {
            let last_word = symptom.expected.rsplit(' ').next().map(|it| it.trim_matches('"'));
            let word = last_word
                .filter(|_| symptom.deed != Deed::Effect)
                .map(|word| Tie::Word(symptom.route, word));
            symptom
                .rule_stem()
                .map(Tie::Rule)
                .into_iter()
                .chain(word)
                .chain(acceptance(symptom))
                .chain(folder(symptom))
                .collect()
        }
    }
}

/// The closest first.
fn ties_sought<'a>(symptom: &Symptom<'a>) -> Vec<Tie<'a>> {
    let Symptom { check, route, expected, .. } = *symptom;
    let words = expected.split(' ').filter(|it| it.len() > 3).map(|word| Tie::Word(route, word));
    (symptom.rule_stem().map(Tie::Rule).into_iter())
        .chain([Tie::Misreading(&check.id, route)])
        .chain(check.rules.iter().map(|rule| Tie::Rule(stem(rule))))
        .chain(words)
        .chain(acceptance(symptom))
        .chain(folder(symptom))
        .collect()
}

fn acceptance<'a>(symptom: &Symptom<'a>) -> Option<Tie<'a>> {
    symptom.accepts().then_some(Tie::Acceptance(symptom.route))
}

/// An area alone is too wide.
fn folder<'a>(symptom: &Symptom<'a>) -> Option<Tie<'a>> {
    let (folder, _) = symptom.check.id.rsplit_once('/')?;
    folder.contains('/').then_some(Tie::Folder(folder))
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|it: char| !(it.is_alphanumeric() || "_-".contains(it))).any(|word| word == name)
}
