//! The kinds of change, each with the verdict that it has by construction.

mod documents;
mod members;
mod signed;
mod values;

use hubcheck_wire::registry::{Body, Kind, Reason};

use super::case::{Case, Demand};
use super::chooser::Chooser;
use super::edit::Edit;
use super::site::Site;
use crate::{Answer, Rule};

/// One kind of change to a valid request.
pub(super) struct Mutation {
    /// Names the cause of a finding.
    pub name: &'static str,
    rule: &'static str,
    verdict: Verdict,
    suits: fn(&Site) -> bool,
    edits: fn(&Site, &mut Chooser) -> Vec<Edit>,
}

/// What the rule of a mutation demands.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Accepted,
    Refused(Reason),
    /// Refused with the site's own reason.
    RefusedByRoute,
    /// Refused by the decoder or by the route, whichever looks first.
    RefusedByEither,
    /// Refused somehow; this second rule demands the site's own reason.
    RefusedAndUnder(&'static str),
}

const BAD_REQUEST: Verdict = Verdict::Refused(Reason::BadRequest);
const UNAUTHORIZED: Verdict = Verdict::Refused(Reason::Unauthorized);

/// A mutation, with the sites of one route that it suits.
pub(super) struct Mutator<'r> {
    pub mutation: &'static Mutation,
    sites: Vec<Site<'r>>,
}

/// A mutator for each mutation that applies to a request with this body.
pub(super) fn mutators(body: &Body, is_signed: bool) -> Vec<Mutator<'_>> {
    let sites = Site::all(body);
    let tables = [members::ALL, values::ALL, documents::ALL, signed::ALL];
    let mutator = |mutation: &'static Mutation| Mutator {
        mutation,
        sites: sites.iter().filter(|it| (mutation.suits)(it)).cloned().collect(),
    };
    (tables.into_iter().flatten())
        .filter(|mutation| is_signed || mutation.verdict != UNAUTHORIZED)
        .map(mutator)
        .filter(|mutator| !mutator.sites.is_empty())
        .collect()
}

impl Mutation {
    /// The rules that its cases cite.
    pub fn rules(&self) -> impl Iterator<Item = &'static str> + use<> {
        let second = match self.verdict {
            Verdict::RefusedAndUnder(rule) => Some(rule),
            _ => None,
        };
        [self.rule].into_iter().chain(second)
    }

    /// Whether its requests are far larger than others, and all alike.
    pub fn is_bulky(&self) -> bool {
        [documents::AT_THE_CAP, documents::OVER_THE_CAP, values::TOO_MANY].contains(&self.name)
    }

    fn case(&self, site: &Site, chooser: &mut Chooser) -> Case {
        let (mut site, mut noise) = (site.clone(), Vec::new());
        // Equal items need not be acceptable, and a failed rewrite is to name one cause.
        if self.verdict != Verdict::Accepted {
            site.move_to_any_item(chooser);
            for rewrite in [Edit::Shuffle, Edit::Space, Edit::Escape] {
                noise.extend(chooser.once_in(3).then(|| rewrite(chooser.seed())));
            }
        }
        let (demands, change) = (self.demands(&site), (self.edits)(&site, chooser));
        site.setup.extend(change);
        Case { mutation: self.name.to_owned(), noise, edits: site.setup, demands }
    }

    fn demands(&self, site: &Site) -> Vec<Demand> {
        let own = Answer::Refusal(site.reason());
        let first = match self.verdict {
            Verdict::Accepted => vec![Answer::Ok],
            Verdict::Refused(reason) => vec![reason.into()],
            Verdict::RefusedByEither if site.reason() != Reason::BadRequest => {
                vec![Reason::BadRequest.into(), own]
            }
            Verdict::RefusedByEither | Verdict::RefusedByRoute => vec![own],
            Verdict::RefusedAndUnder(_) => vec![Answer::AnyRefusal],
        };
        let demand = |(rule, allowed)| Demand {
            rule: Rule::find(rule).expect("a test finds every rule that a check declares"),
            allowed,
        };
        self.rules().zip([first, vec![own]]).map(demand).collect()
    }
}

impl Mutator<'_> {
    /// A case at any of the sites.
    pub fn draw(&self, chooser: &mut Chooser) -> Case {
        self.mutation.case(&self.sites[chooser.below(self.sites.len())], chooser)
    }

    /// The plainest case at each site.
    pub fn plain_cases(&self) -> Vec<Case> {
        let plain = |site| self.mutation.case(site, &mut Chooser::plain());
        self.sites.iter().map(plain).collect()
    }
}

/// The body, if it is JSON.
fn is_document(site: &Site) -> bool {
    site.depth() == 0 && site.kind == Kind::Object
}
