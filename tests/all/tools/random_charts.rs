//! Random charts, walked side by side by their translation and by the standard's algorithm.

use std::collections::BTreeMap;

use alv::read::scxml;
use alv::simulate::Subject;
use alv::{Overrides, Source};
use fastrand::Rng;
use itertools::Itertools;

use super::interpreter::{
    Content, Interpreter, Node, Tag, Test, Transition, ancestors, children, is_compound, is_history,
};

const CHARTS: u64 = 120;
const STEPS: usize = 25;
const CAPACITY: usize = 4;
/// The last stands for all that only `*` matches.
const EVENTS: [&str; 4] = ["a", "a.b", "c", "*"];

struct Maker {
    rng: Rng,
    nodes: Vec<Node>,
}

impl Maker {
    fn chart(seed: u64) -> Vec<Node> {
        let mut maker = Maker { rng: Rng::with_seed(seed), nodes: Vec::new() };
        maker.grow(None, Tag::State, 0);
        (0..maker.nodes.len()).for_each(|node| maker.furnish(node));
        maker.nodes
    }

    fn grow(&mut self, parent: Option<usize>, tag: Tag, depth: usize) {
        let own = self.nodes.len();
        self.nodes.push(Node { tag, parent, ..Node::default() });
        let has_room = depth < 4 && own < 14;
        if !(depth == 0 || tag == Tag::Parallel || tag == Tag::State && has_room && self.rng.usize(..5) >= depth) {
            return;
        }
        if depth > 0 && self.rng.bool() {
            let kind = if self.rng.bool() { Tag::Deep } else { Tag::Shallow };
            self.grow(Some(own), kind, depth + 1);
        }
        for at in 0..self.rng.usize(2..4) {
            let inner = match self.rng.usize(..6) {
                0 | 1 if has_room => Tag::Parallel,
                2 | 3 if tag == Tag::State && at > usize::from(depth == 0) => Tag::Final,
                _ => Tag::State,
            };
            self.grow(Some(own), inner, depth + 1);
        }
    }

    fn inside(&self, outer: usize) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| ancestors(&self.nodes, node).contains(&outer)).collect()
    }

    /// One of `choices`, and sometimes a second in another region.
    fn targets(&mut self, choices: &[usize]) -> Vec<usize> {
        let [a, b] = [(); 2].map(|()| choices[self.rng.usize(..choices.len())]);
        let line = |node: usize| [node].into_iter().chain(ancestors(&self.nodes, node)).collect_vec();
        let meeting = line(a).into_iter().find(|node| line(b).contains(node)).unwrap();
        let is_own =
            |node: usize| node == meeting || is_history(&self.nodes[node]) && self.nodes[node].parent == Some(meeting);
        if self.nodes[meeting].tag == Tag::Parallel && !is_own(a) && !is_own(b) { vec![a, b] } else { vec![a] }
    }

    fn test(&mut self) -> Test {
        match self.rng.usize(..4) {
            0 => Test::Below(self.rng.i64(-2..3)),
            1 => Test::Remainder(self.rng.i64(-1..2)),
            _ => Test::In(
                self.rng.choice((1..self.nodes.len()).filter(|&n| !is_history(&self.nodes[n])).collect_vec()).unwrap(),
            ),
        }
    }

    fn content(&mut self) -> Vec<Content> {
        match self.rng.usize(..24) {
            0..6 => vec![Content::Reflect(self.rng.i64(-3..4))],
            6 => vec![Content::Raise(EVENTS[self.rng.usize(..3)])],
            7 | 8 => vec![Content::If(self.test(), vec![Content::Reflect(1)], self.content())],
            _ => Vec::new(),
        }
    }

    fn furnish(&mut self, node: usize) {
        let (tag, parent) = (self.nodes[node].tag, self.nodes[node].parent.unwrap_or(0));
        let starts = match tag {
            Tag::Shallow => children(&self.nodes, parent),
            Tag::Deep => self.inside(parent).into_iter().filter(|&inner| !is_history(&self.nodes[inner])).collect(),
            Tag::State => self.inside(node),
            _ => Vec::new(),
        };
        if !starts.is_empty() {
            let (targets, content) = (self.targets(&starts), if node == 0 { Vec::new() } else { self.content() });
            self.nodes[node].initial = Some(Transition { source: node, targets, content, ..Transition::default() });
        }
        if node == 0 || is_history(&self.nodes[node]) {
            return;
        }
        (self.nodes[node].on_entry, self.nodes[node].on_exit) = (self.content(), self.content());
        for _ in 0..if tag == Tag::Final { 0 } else { self.rng.usize(..4) } {
            let done = format!("done.state.s{node}");
            let event = ["a", "a", "a", "a.*", "a.b", "c", "c", "c", "*", &done]
                .get(self.rng.usize(..11))
                .map(|e| e.to_string());
            let test = (event.is_none() || self.rng.usize(..3) == 0).then(|| self.test());
            let around = [0, parent, parent, node][self.rng.usize(..4)];
            let near = self.inside(around);
            let targets = if near.is_empty() || self.rng.usize(..8) == 0 { Vec::new() } else { self.targets(&near) };
            let transition =
                Transition { source: node, event, test, targets, internal: self.rng.bool(), content: self.content() };
            self.nodes[node].transitions.push(transition);
        }
    }
}

fn condition(test: &Test) -> String {
    match test {
        Test::In(state) => format!("In('s{state}')"),
        Test::Below(bound) => format!("x &lt; {bound}"),
        Test::Remainder(remainder) => format!("x % 2 === {remainder}"),
    }
}

fn content_xml(content: &[Content]) -> String {
    let item = |item: &Content| match item {
        Content::Reflect(k) => format!("<assign location='x' expr='{k} - x'/>"),
        Content::Raise(event) => format!("<raise event='{event}'/>"),
        Content::If(test, yes, no) => {
            format!("<if cond=\"{}\">{}<else/>{}</if>", condition(test), content_xml(yes), content_xml(no))
        }
    };
    content.iter().map(item).collect()
}

fn ids(states: &[usize]) -> String {
    states.iter().map(|state| format!("s{state}")).join(" ")
}

fn transition_xml(Transition { event, test, targets, internal, content, .. }: &Transition) -> String {
    let attributes = [
        event.as_ref().map(|event| format!("event='{event}'")),
        test.as_ref().map(|test| format!("cond=\"{}\"", condition(test))),
        (!targets.is_empty()).then(|| format!("target='{}'", ids(targets))),
        internal.then(|| "type='internal'".to_owned()),
    ];
    format!("<transition {}>{}</transition>\n", attributes.iter().flatten().join(" "), content_xml(content))
}

fn xml(nodes: &[Node], at: usize) -> String {
    let node = &nodes[at];
    let inner: String = (0..nodes.len()).filter(|&n| nodes[n].parent == Some(at)).map(|n| xml(nodes, n)).collect();
    let initial = node.initial.as_ref().map(transition_xml);
    let tag = match node.tag {
        _ if at == 0 => {
            let data = "<datamodel><data id='x' expr='0'/></datamodel>";
            return format!(
                "<scxml initial='{}'>{data}\n{inner}</scxml>",
                ids(&node.initial.as_ref().unwrap().targets)
            );
        }
        Tag::Shallow => return format!("<history id='s{at}'>{}</history>\n", initial.unwrap()),
        Tag::Deep => return format!("<history id='s{at}' type='deep'>{}</history>\n", initial.unwrap()),
        Tag::State => "state",
        Tag::Parallel => "parallel",
        Tag::Final => "final",
    };
    let initial = initial.map(|transition| format!("<initial>{transition}</initial>")).unwrap_or_default();
    let actions =
        format!("<onentry>{}</onentry><onexit>{}</onexit>", content_xml(&node.on_entry), content_xml(&node.on_exit));
    format!(
        "<{tag} id='s{at}'>{initial}{actions}\n{inner}{}</{tag}>\n",
        node.transitions.iter().map(transition_xml).join("")
    )
}

/// What a trace should show under `name`, unless that is the memory of a history state.
fn expected(nodes: &[Node], at: &Interpreter<'_>, name: &str) -> Option<String> {
    let number = |text: &str| text.parse::<usize>().ok();
    if let Some(place) = name.strip_prefix("queue[") {
        return Some(at.queue.get(number(place.trim_end_matches(']'))? - 1).map_or("-".to_owned(), String::clone));
    }
    let state = match name {
        "x" => return Some(at.x.to_string()),
        "state" => 0,
        _ => number(&name[1..]).filter(|&state| is_compound(nodes, state))?,
    };
    let active = children(nodes, state).into_iter().filter(|child| at.configuration.contains(child)).collect_vec();
    Some(if active.is_empty() { "-".to_owned() } else { ids(&active) })
}

/// The number of steps compared.
fn walk(seed: u64) -> usize {
    let nodes = Maker::chart(seed);
    let text = xml(&nodes, 0);
    let chart = match scxml::read(&Source::new("random.scxml", &text), &Overrides::default()) {
        Err(error) if error.message.contains("to the deep history") => return 0,
        read => read.unwrap_or_else(|error| panic!("{error}")),
    };
    let subject =
        Subject::Relational(chart.flatten(CAPACITY).unwrap_or_else(|error| panic!("{error}\n{text}")).specification);
    let mut model = subject.model(&|_| unreachable!());
    let named = |event: &&str| {
        nodes.iter().flat_map(|n| &n.transitions).flat_map(|t| &t.event).any(|d| d.trim_end_matches(".*") == *event)
    };
    let (events, mut rng) = (EVENTS.into_iter().filter(named).collect_vec(), Rng::with_seed(seed));
    let (mut wanted, mut from) = (BTreeMap::from([(String::new(), Interpreter::start(&nodes))]), None);
    for step in 0..STEPS {
        let moves = model.moves(from.as_ref(), 100, None).unwrap().list.into_iter();
        let mut moves = moves
            .map(|m| (m.action.unwrap_or_default().split(':').next().unwrap().to_owned(), m.state))
            .sorted_by(|a, b| a.0.cmp(&b.0))
            .collect_vec();
        assert_eq!(
            moves.iter().map(|m| &m.0).collect_vec(),
            wanted.keys().collect_vec(),
            "seed {seed}, step {step}\n{text}"
        );
        moves.retain(|(event, _)| wanted[event].queue.len() <= CAPACITY);
        for (event, state) in &moves {
            for (name, value) in model.show(None, state) {
                let right = expected(&nodes, &wanted[event], &name).unwrap_or_else(|| value.to_string());
                assert_eq!(value.to_string(), right, "{name} after {event}; seed {seed}, step {step}\n{text}");
            }
        }
        let Some((event, state)) = rng.choice(moves) else { return step };
        (wanted, from) = (wanted[&event].successors(&events), Some(state));
    }
    STEPS
}

#[test]
fn every_microstep_is_the_standard_s() {
    let seeds = alv::budget::thread().spawn(|| (0..CHARTS).map(walk).sum::<usize>());
    assert!(seeds.unwrap().join().unwrap() > CHARTS as usize * STEPS / 3);
}
