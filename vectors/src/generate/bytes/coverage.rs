//! Which objects and labels have byte vectors, and why the others have none.

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Registry, Tag};

use super::cast::Cast;
use super::{Build, LABELS, formulas, labels, messages};

/// Each object and label of a registry is in one of the two.
pub(super) struct Coverage {
    /// The names of the files that cover it.
    pub(super) covered: BTreeMap<String, Vec<String>>,
    /// Why none does.
    pub(super) uncovered: BTreeMap<String, String>,
}

/// The objects and labels of a registry that have no byte vectors, each with the cause.
pub fn uncovered(registry: &Registry) -> BTreeMap<String, String> {
    Coverage::of(registry, &Cast::new(registry)).uncovered
}

impl Coverage {
    pub(super) fn of(registry: &Registry, cast: &Cast) -> Self {
        let (mut covered, mut causes) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for message in messages::ALL {
            let valid = Build::run(registry, cast, message, None);
            for (object, _) in &valid.objects {
                let tags = valid.type_tags(object).map(|tag| &tag.id);
                for name in tags.chain([&object.name]).cloned() {
                    if let Some(obstacle) = &valid.obstacle {
                        let cause = format!("`{}` cannot be built: {obstacle}.", message.name);
                        causes.insert(name, cause);
                    } else {
                        covered.entry(name).or_default().push(message.file());
                    }
                }
            }
        }
        for tag in registry.tags.iter().filter(|tag| labels::covers(tag)) {
            covered.entry(tag.id.clone()).or_default().push(LABELS.to_owned());
        }
        let objection = |tag: &Tag| Some((tag.id.clone(), formulas::objection(tag)?));
        causes.extend(registry.tags.iter().filter_map(objection));

        let objects = registry.objects.iter().map(|object| &object.name);
        let described = objects
            .chain(registry.tags.iter().map(|tag| &tag.id))
            .map(|name| (name, causes.get(name).map_or("Nothing builds it yet.", String::as_str)));
        let left_out = (registry.left_out.iter())
            .flat_map(|group| group.names.iter().map(|name| (name, group.why.as_str())));
        let uncovered = left_out.chain(described).filter(|(name, _)| !covered.contains_key(*name));
        let uncovered = uncovered.map(|(name, why)| (name.clone(), why.to_owned())).collect();
        Self { covered, uncovered }
    }
}
