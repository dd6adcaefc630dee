//! LIAB-1: leaf and node hashes, a seeded tree, one of its proofs, and proofs that are refused.

use std::convert::Infallible;

use hubcheck_wire::hash::sha256;
use hubcheck_wire::liability::{Leaf, ProofFault, Sibling, Subtotal, Tree};
use rand::{TryCryptoRng, TryRng};

use super::object::{Checked, Object};

/// The file's source of randomness: the hashes of a label and a counter, end to end.
struct Stream<'a> {
    label: &'a str,
    position: u64,
}

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", "LIAB-1");
    let labels = file.at("labels")?;
    for name in ["leaf", "padding_leaf"] {
        hash_leaf(&file.at(name)?, labels.get("leaf")?)?;
    }
    hash_node(&file.at("node")?, labels.get("node")?)?;
    let tree = build(&file.at("build")?)?;
    prove(&file.at("proof")?, &tree)?;
    file.each("negatives", |case| refuse(case, &tree))?;
    moved_split(&file.at("moved_split")?)
}

fn hash_leaf(entry: &Object, label: &str) -> Checked {
    let leaf = read_leaf(entry)?;
    let content = leaf.to_map().encode();
    entry.is_bytes("content", &content);
    let preimage = [label.as_bytes(), b"\0", &leaf.salt, &content].concat();
    entry.is_bytes("preimage", preimage);
    entry.is_bytes("hash", leaf.subtotal().hash);
    Ok(())
}

fn hash_node(entry: &Object, label: &str) -> Checked {
    let (left, right) = (entry.at("left")?, entry.at("right")?);
    let (left, right) = (read_node(&left)?, read_node(&right)?);
    let bytes = |node: Subtotal| [&node.hash[..], &node.sum.to_be_bytes()].concat();
    let preimage = [label.as_bytes(), b"\0", &bytes(left), &bytes(right)].concat();
    entry.is_bytes("preimage", preimage);
    let parent = entry.works("sum", left.join(right))?;
    entry.is_bytes("hash", parent.hash);
    entry.is("sum", parent.sum);
    Ok(())
}

fn build(entry: &Object) -> Checked<Tree> {
    entry.prose("rand");
    let account = |account: &Object| Ok((account.get("aid")?, account.get("balance")?));
    let accounts = entry.list("accounts")?;
    let accounts = accounts.iter().map(account).collect::<Checked<_>>()?;
    let mut stream = Stream { label: entry.get("rand_label")?, position: 0 };
    let tree = Tree::build(accounts, entry.get("to_day")?, &mut stream);
    let tree = entry.works("accounts", tree)?;
    entry.is("leaves", tree.leaves().len());
    entry.is("depth", tree.depth());
    entry.is_bytes("root", tree.root().hash);
    entry.is("outstanding", tree.root().sum);
    for (theirs, ours) in paired(entry, "entries", tree.leaves())? {
        theirs.is("aid", &*ours.aid);
        compare_leaf(&theirs, ours);
        theirs.is_bytes("hash", ours.subtotal().hash);
    }
    Ok(tree)
}

fn prove(proof: &Object, tree: &Tree) -> Checked {
    let aid: &str = proof.get("aid")?;
    let found = tree.leaves().iter().enumerate().find(|it| it.1.aid == aid);
    let (position, leaf) = proof.works("aid", found.ok_or("has no leaf"))?;
    proof.is("to_day", leaf.to_day);
    compare_leaf(proof, leaf);
    for (theirs, ours) in paired(proof, "path", &tree.path(position))? {
        theirs.is_bytes("h", ours.node.hash);
        theirs.is("sum", ours.node.sum);
        theirs.is("side", if ours.on_left { "L" } else { "R" });
    }
    let (leaf, path) = read_proof(proof)?;
    proof.works("path", leaf.verify(&path, tree.root(), tree.depth()))
}

/// A case is held against the tree that was built, except for what it states itself.
fn refuse(case: &Object, tree: &Tree) -> Checked {
    let (leaf, path) = read_proof(&case.at("proof")?)?;
    let stated_or = |name, built| {
        if case.has(name) { case.get(name) } else { Ok(built) }
    };
    let mut root = tree.root();
    root.sum = stated_or("outstanding", root.sum)?;
    if case.has("root") {
        root.hash = case.array("root")?;
    }
    let verdict = match leaf.verify(&path, root, stated_or("depth", tree.depth())?) {
        Ok(()) => "accepted",
        Err(ProofFault::Malformed) => "malformed",
        Err(ProofFault::Overflow) => "overflow",
        Err(ProofFault::OtherRoot) => "root",
        Err(ProofFault::OtherTotal) => "sum",
    };
    case.is_verdict("error", verdict, "accepted");
    Ok(())
}

/// Two siblings are shown different splits of one sum, and so cannot be shown one root.
fn moved_split(entry: &Object) -> Checked {
    let (sum, depth) = (entry.get("sum")?, entry.get("depth")?);
    let root = |text: &String| {
        let hash = entry.works("roots", hubcheck_wire::hex::decode_array(text))?;
        Ok(Subtotal { hash, sum })
    };
    let roots = entry.get::<Vec<String>>("roots")?;
    let roots: Vec<_> = roots.iter().map(root).collect::<Checked<_>>()?;
    let mut balances = 0_u64;
    for (proof, own) in paired(entry, "proofs", &roots)? {
        let (leaf, path) = read_proof(&proof)?;
        proof.works("path", leaf.verify(&path, *own, depth))?;
        let accepting = (roots.iter()).filter(|&&root| leaf.verify(&path, root, depth).is_ok());
        proof.is_refused(roots.len() > 1 && accepting.count() == 1);
        balances = balances.saturating_add(leaf.balance);
    }
    entry.is("hidden", balances.saturating_sub(sum));
    Ok(())
}

/// Each element of the list `name` beside ours, of which there have to be as many.
fn paired<'f, 'o, T>(
    owner: &Object<'f>,
    name: &str,
    ours: &'o [T],
) -> Checked<Vec<(Object<'f>, &'o T)>> {
    let theirs = owner.list(name)?;
    if theirs.len() != ours.len() {
        return Err(owner.about(name, format_args!("has not {} elements", ours.len())));
    }
    Ok(theirs.into_iter().zip(ours).collect())
}

fn compare_leaf(theirs: &Object, ours: &Leaf) {
    theirs.is("balance", ours.balance);
    theirs.is_bytes("salt", ours.salt);
}

fn read_proof(proof: &Object) -> Checked<(Leaf, Vec<Sibling>)> {
    let read_step = |step: &Object| {
        let on_left = match step.get("side")? {
            "L" => true,
            "R" => false,
            _ => return Err(step.about("side", "is neither L nor R")),
        };
        let node = read_node(step)?;
        Ok(Sibling { node, on_left })
    };
    let path: Checked<_> = proof.list("path")?.iter().map(read_step).collect();
    Ok((read_leaf(proof)?, path?))
}

fn read_leaf(entry: &Object) -> Checked<Leaf> {
    Ok(Leaf {
        aid: entry.get("aid")?,
        to_day: entry.get("to_day")?,
        balance: entry.get("balance")?,
        salt: entry.array("salt")?,
    })
}

fn read_node(entry: &Object) -> Checked<Subtotal> {
    Ok(Subtotal { hash: entry.array("h")?, sum: entry.get("sum")? })
}

impl TryRng for Stream<'_> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand::rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand::rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        const BLOCK: u64 = 32;
        for byte in bytes {
            let counter = (self.position / BLOCK).to_be_bytes();
            *byte = sha256(&[self.label.as_bytes(), &counter])[(self.position % BLOCK) as usize];
            self.position += 1;
        }
        Ok(())
    }
}

impl TryCryptoRng for Stream<'_> {}
