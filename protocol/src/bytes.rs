//! The CBOR objects and the labels, each with its golden vector.

use hubcheck_vectors::Files;
use hubcheck_wire::registry::{Key, Keyspace, Object, Registry, Status, Tag};
use serde_json::Value;

use crate::members::presence;
use crate::page::{Block, Entry, Page, code, codes};

const OBJECTS: &str = "Each object is a map in [Deterministic CBOR]. In a type, `<X>` is the \
    object X itself, `bstr<X>` its encoding inside a byte string, and `[…]` an array. Bytes are \
    written in hex, and all vectors share [The cast].";
const LABELS: &str = "A label keeps one kind of hash, MAC, key or signature apart from the \
    others. It is ASCII with no terminator, `00` is one zero byte, and an AID goes in as text. \
    Bytes are written in hex.";

pub fn pages() -> [Page; 2] {
    let registry = Registry::embedded();
    let vectors = hubcheck_vectors::generate(registry).expect("a test generates the vectors");
    let vectors = Vectors { index: read(&vectors, "index.json"), files: vectors };
    let mut objects: Vec<_> = registry.objects.iter().map(|it| object(it, &vectors)).collect();
    objects.push(Entry::titled("The cast", vec![values([&vectors.index["cast"]])]));
    let labels = registry.tags.iter().map(|tag| label(tag, &vectors)).collect();
    let objects = Page::new("objects", "Objects", "the keys and bytes of each object", objects);
    let labels = Page::new("labels", "Labels", "what each hash and signature covers", labels);
    [(objects, OBJECTS), (labels, LABELS)]
        .map(|(page, opening)| Page { opening: vec![Block::text(opening)], ..page })
}

struct Vectors {
    files: Files,
    index: Value,
}

impl Vectors {
    /// The first file that covers an object or a label, and its name.
    fn covering(&self, name: &str) -> Option<(&str, Value)> {
        let file = self.index["covered"][name][0].as_str()?;
        Some((file, read(&self.files, file)))
    }
}

fn read(files: &Files, name: &str) -> Value {
    let text = files.get(&format!("bytes/{name}"));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn object(object: &Object, vectors: &Vectors) -> Entry {
    let others = match object.keyspace {
        Keyspace::Closed => "Any other key is refused.",
        Keyspace::Critical => "Any other key below 64 is refused, and one from 64 up is kept.",
        Keyspace::Derived => "It is only built, to be hashed or signed.",
        Keyspace::External => "Another standard defines it.",
    };
    let keys = object.keys.iter().filter(|key| key.status == Status::Active).map(key_row);
    let mut blocks = vec![
        Block::Text(format!("{} {others}", object.desc)),
        Block::Table(&["Key", "Name", "Type", "Present", "Value"], keys.collect()),
    ];
    if let Some((file, message)) = vectors.covering(&object.name) {
        let is_own = |name: &String| name.trim_end_matches(".cid") == object.name;
        let mut own = message["positives"][0]["intermediate"].clone();
        own.as_object_mut().into_iter().for_each(|all| all.retain(|name, _| is_own(name)));
        blocks.extend([vector_caption(file), values([&message["inputs"], &own])]);
    }
    Entry::coded(&object.name, blocks)
}

fn key_row(key: &Key) -> Vec<String> {
    let size = key.size.map(|size| format!("{size} bytes"));
    vec![
        key.n.to_string(),
        codes(&key.name),
        codes(&key.kind),
        key.req.map(presence).unwrap_or_default().to_owned(),
        key.value.as_ref().map(code).or(size).unwrap_or_default(),
    ]
}

fn label(tag: &Tag, vectors: &Vectors) -> Entry {
    let mut blocks = vec![Block::text(&tag.build)];
    let is_tagged = |object: &&Object| {
        object.keys.iter().any(|key| key.value.iter().any(|it| tag.values.contains(it)))
    };
    let tagged = Registry::embedded().objects.iter().find(is_tagged);
    blocks.extend(tagged.map(|it| Block::Text(format!("Its vector is that of `{}`.", it.name))));
    if let Some((file, covering)) = vectors.covering(&tag.id) {
        let mut all = covering["labels"].as_array().into_iter().flatten();
        if let Some(vector) = all.find(|it| it["id"] == format!("label/{}", tag.id)) {
            let result = serde_json::json!({"result": vector["result"]});
            let shown = values([&vector["inputs"], &vector["intermediate"], &result]);
            blocks.extend([vector_caption(file), shown]);
        }
    }
    Entry {
        heading: format!("{}: {}", tag.id, codes(&tag.values)),
        names: std::iter::once(&tag.id).chain(&tag.values).cloned().collect(),
        blocks,
    }
}

fn vector_caption(file: &str) -> Block {
    Block::Caption(format!("Vector, from `bytes/{file}`"))
}

/// The members of JSON objects, one a line.
fn values<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Block {
    let members = objects.into_iter().filter_map(Value::as_object).flatten();
    Block::Code(members.flat_map(|(name, value)| lines(name, value)).collect::<Vec<_>>().join("\n"))
}

fn lines(name: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) => {
            members.iter().flat_map(|(key, it)| lines(&format!("{name}.{key}"), it)).collect()
        }
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(index, it)| lines(&format!("{name}[{index}]"), it))
            .collect(),
        Value::String(text) => vec![format!("{name} = {text}")],
        other => vec![format!("{name} = {other}")],
    }
}
