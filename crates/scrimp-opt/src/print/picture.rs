//! Boxes of text joined by arrows, written as DOT or laid out and drawn as SVG.

use cranelift_entity::entity_impl;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use scrimp_ir::{DomTree, EntityRef};

use crate::analysis::graph::Lists;

/// A directed graph. Its texts may hold any characters.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub title: String,
    /// The lines in each box.
    pub nodes: Vec<String>,
    pub edges: Vec<Edge>,
}

/// An arrow between two of [`Picture::nodes`].
#[derive(Clone, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

/// The size of a character in the monospaced font, and the space around things, in pixels.
const CHARACTER: Point = Point { x: 7.3, y: 15.0 };
const PADDING: f64 = 8.0;
const GAP: f64 = 48.0;
const MARGIN: f64 = 320.0;

/// Routing arrows around boxes takes far more than linear time in the number of boxes and of rows that arrows pass.
/// Beyond this many, boxes just stand in rows.
const MOST_ROUTED: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Node(u32);
entity_impl!(Node);

impl Picture {
    /// The graph in Graphviz's language.
    pub fn to_dot(&self) -> String {
        // Graphviz reads entities such as `&lt;` even in a plain string.
        let quote = |line: &str| printable(line).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut text = format!("digraph \"{0}\" {{\n  label=\"{0}\";\n", quote(&self.title));
        text += "  node [shape=box, fontname=monospace];\n";
        for (index, node) in self.nodes.iter().enumerate() {
            let lines: String = node.lines().map(|line| quote(line) + "\\l").collect();
            text += &format!("  n{index} [label=\"{lines}\"];\n");
        }
        for Edge { from, to, label } in &self.edges {
            let label = if label.is_empty() { String::new() } else { format!(" [label=\"{}\"]", quote(label)) };
            text += &format!("  n{from} -> n{to}{label};\n");
        }
        text + "}\n"
    }

    /// The graph as an image.
    pub fn to_svg(&self) -> String {
        let sizes: Vec<Point> = self.nodes.iter().map(|node| box_size(node)).collect();
        let rows = self.rows();
        // A label takes a row of its own.
        let passed: usize = self.edges.iter().map(|edge| 2 * rows[edge.from].abs_diff(rows[edge.to])).sum();
        let mut canvas = Canvas { shapes: String::new(), extent: Point::zero() };
        let corners = match self.nodes.len() + passed {
            1..=MOST_ROUTED => self.route(&sizes, &rows, &mut canvas),
            _ => self.stack(&sizes, &rows, &mut canvas),
        };
        for ((node, corner), size) in self.nodes.iter().zip(corners).zip(sizes) {
            canvas.text_box(corner, size, node);
        }
        canvas.finish(&self.title)
    }

    /// The row of each node, such that only the arrows that close a cycle do not point down.
    fn rows(&self) -> Vec<usize> {
        let root = self.nodes.len();
        let edges = self.edges.iter().map(|edge| (edge.from, edge.to)).chain((0..root).map(|node| (root, node)));
        let succs = Lists::group(root + 1, &edges.map(|(from, to)| (from, Node::new(to))).collect::<Vec<_>>());
        let tree = DomTree::new(Node::new(root), root + 1, |node| succs.get(node.index()).iter().copied());
        let mut rows = vec![0; root];
        for &node in &tree.reverse_postorder()[1..] {
            for &succ in succs.get(node.index()).iter().filter(|&&succ| tree.rpo_number(succ) > tree.rpo_number(node)) {
                rows[succ.index()] = rows[succ.index()].max(rows[node.index()] + 1);
            }
        }
        rows
    }

    /// Draws the arrows around the boxes, and returns the top left corners of those.
    fn route(&self, sizes: &[Point], rows: &[usize], canvas: &mut Canvas) -> Vec<Point> {
        let mut graph = VisualGraph::new(Orientation::TopToBottom);
        let element =
            |size| Element::create(ShapeKind::new_box(""), StyleAttr::simple(), Orientation::LeftToRight, size);
        let handles: Vec<_> = sizes.iter().map(|&size| graph.add_node(element(size))).collect();
        // The layout turns round whichever arrow of a cycle it hears of last.
        let (down, up): (Vec<&Edge>, _) = self.edges.iter().partition(|edge| rows[edge.from] < rows[edge.to]);
        for edge in down.into_iter().chain(up) {
            graph.add_edge(Arrow::simple(&edge.label), handles[edge.from], handles[edge.to]);
        }
        graph.do_it(false, false, false, canvas);
        handles.into_iter().map(|handle| graph.pos(handle).bbox(false).0).collect()
    }

    /// Draws the arrows with no regard for other boxes, and returns the top left corners of those. Takes linear time.
    fn stack(&self, sizes: &[Point], rows: &[usize], canvas: &mut Canvas) -> Vec<Point> {
        let pairs: Vec<(usize, usize)> = rows.iter().copied().zip(0..).collect();
        let (mut corners, mut top) = (vec![Point::zero(); sizes.len()], GAP);
        for row in Lists::group(sizes.len(), &pairs).iter() {
            let (mut left, mut height) = (MARGIN, 0.0);
            for &node in row {
                corners[node] = Point::new(left, top);
                (left, height) = (left + sizes[node].x + GAP, f64::max(height, sizes[node].y));
            }
            top += height + GAP;
        }
        for &Edge { from, to, ref label } in &self.edges {
            let (start, end, bends) = if rows[to] == rows[from] + 1 {
                let bottom = corners[from].add(Point::new(sizes[from].x / 2.0, sizes[from].y));
                let top = corners[to].add(Point::new(sizes[to].x / 2.0, 0.0));
                (bottom, top, [Point::new(0.0, GAP / 2.0), Point::new(0.0, -GAP / 2.0)])
            } else {
                // The more rows an arrow passes, the further it swings out to the left.
                let swing = Point::new(-MARGIN.min(GAP + PADDING * rows[from].abs_diff(rows[to]) as f64), 0.0);
                let side = |node: usize, height: f64| corners[node].add(Point::new(0.0, height));
                (side(from, sizes[from].y - PADDING), side(to, PADDING), [swing; 2])
            };
            canvas.arrow(&[(start, start.add(bends[0])), (end.add(bends[1]), end)], (false, true));
            canvas.label(start.add(bends[0].scale(0.5)).add(Point::splat(PADDING / 2.0)), label);
        }
        corners
    }
}

fn box_size(text: &str) -> Point {
    let columns = text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    Point::new(columns as f64 * CHARACTER.x, text.lines().count() as f64 * CHARACTER.y).add(Point::splat(2.0 * PADDING))
}

/// Replaces the characters that XML cannot hold.
fn printable(line: &str) -> String {
    line.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

fn xml_text(line: &str) -> String {
    printable(line).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

struct Canvas {
    shapes: String,
    extent: Point,
}

impl Canvas {
    /// A point as SVG spells it. The image grows to hold it.
    fn at(&mut self, point: Point) -> String {
        self.extent = Point::new(self.extent.x.max(point.x), self.extent.y.max(point.y));
        format!("{:.0} {:.0}", point.x, point.y)
    }

    fn text_box(&mut self, corner: Point, size: Point, text: &str) {
        self.at(corner.add(size));
        let (corner, Point { x: width, y: height }) = (self.at(corner), size);
        self.shapes +=
            &format!(r#"<g transform="translate({corner})"><rect width="{width:.0}" height="{height:.0}"/>"#);
        for (index, line) in text.lines().enumerate() {
            let baseline = PADDING + (index as f64 + 0.75) * CHARACTER.y;
            self.shapes += &format!(r#"<text x="{PADDING}" y="{baseline:.0}">{}</text>"#, xml_text(line));
        }
        self.shapes += "</g>\n";
    }

    fn label(&mut self, middle: Point, text: &str) {
        if !text.is_empty() {
            self.at(middle.add(box_size(text).scale(0.5)));
            let middle = self.at(middle);
            self.shapes +=
                &format!("<text class=\"label\" transform=\"translate({middle})\">{}</text>\n", xml_text(text));
        }
    }

    /// The first pair is a point and its outgoing control point. Each other is an incoming control point and a point.
    fn arrow(&mut self, path: &[(Point, Point)], (at_start, at_end): (bool, bool)) {
        let mut steps = format!("M{} C{}", self.at(path[0].0), self.at(path[0].1));
        for (index, &(control, point)) in path[1..].iter().enumerate() {
            steps += &format!(" {}{} {}", if index == 0 { "" } else { "S" }, self.at(control), self.at(point));
        }
        let head =
            |wanted: bool, end: &str| if wanted { format!(r#" marker-{end}="url(#head)""#) } else { String::new() };
        self.shapes += &format!("<path d=\"{steps}\"{}{}/>\n", head(at_start, "start"), head(at_end, "end"));
    }

    fn finish(self, title: &str) -> String {
        let (Point { x: width, y: height }, title) = (self.extent.add(Point::splat(GAP / 2.0)), xml_text(title));
        let shapes = self.shapes;
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="graph" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}">
<title>{title}</title>
<style>
.graph {{ color-scheme: light dark; background: Canvas; font: 12px monospace }}
.graph rect {{ fill: Canvas; stroke: CanvasText }}
.graph path {{ fill: none; stroke: CanvasText }}
.graph text, .graph polygon {{ fill: CanvasText; white-space: pre }}
.graph .label {{ text-anchor: middle }}
</style>
<marker id="head" markerWidth="9" markerHeight="8" refX="9" refY="4" orient="auto-start-reverse"><polygon points="0 0 9 4 0 8"/></marker>
{shapes}</svg>
"#
        )
    }
}

/// Takes the arrows and their labels. The boxes are drawn afterwards, with their text set flush left.
impl RenderBackend for Canvas {
    fn draw_text(&mut self, middle: Point, text: &str, _: &StyleAttr) {
        self.label(middle, text);
    }

    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        self.arrow(path, heads);
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
