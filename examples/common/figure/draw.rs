//! Lays panels out, and paints them on plotters' SVG back end.

use plotters::prelude::{Color, DrawingBackend, IntoFont, SVGBackend, ViridisRGB, WHITE};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, RGBColor};

use super::axis::{Axis, extent};
use super::{Colour, GREY, HeatMap, Layer, Panel, Point, Range, Shape, reduce};
use crate::Result;

/// The back end takes whole coordinates, so curves are drawn this much larger to keep them smooth.
const ZOOM: f64 = 10.0;
/// The points, cells and segments in one figure. Each takes up to 100 bytes.
const MARKS: usize = 18_000;
const INK: Colour = RGBColor(35, 35, 35);
const RULE: Colour = RGBColor(232, 232, 232);

pub fn svg((width, height): (u32, u32), rows: &[&[Panel]]) -> Result<String> {
    let zoomed = (width * ZOOM as u32, height * ZOOM as u32);
    let panels = || rows.iter().copied().flatten();
    let mut svg = String::new();
    let mut canvas = Canvas {
        backend: SVGBackend::with_string(&mut svg, zoomed),
        limit: fair_share(panels().flat_map(demands).collect()),
    };
    let size = (f64::from(width), f64::from(height));
    canvas.rectangle((0.0, 0.0), size, WHITE, 1.0)?;
    for (i, row) in rows.iter().enumerate() {
        let cell = (size.0 / row.len() as f64, size.1 / rows.len() as f64);
        for (j, panel) in row.iter().enumerate() {
            canvas.panel(panel, (j as f64 * cell.0, i as f64 * cell.1), cell)?;
        }
    }
    canvas.backend.present()?;
    drop(canvas);
    let header = |(width, height)| format!(r#"<svg width="{width}" height="{height}""#);
    let style = ">\n<style>rect{shape-rendering:crispEdges}polyline{stroke-linejoin:round}</style>";
    let svg = svg
        .replacen(&header(zoomed), &header((width, height)), 1)
        .replacen('>', style, 1);
    Ok(svg
        .replace(r#" opacity="1""#, "")
        .replace(r#" stroke="none""#, ""))
}

/// The corners of a line that take as many bytes as one mark.
const CORNERS: usize = 8;

/// The marks that each part of a panel would take if nothing were thinned.
fn demands(panel: &Panel) -> impl Iterator<Item = usize> {
    let layers = panel.layers.iter().map(|layer| match &layer.shape {
        Shape::Points(points) => points.len(),
        Shape::Lines(lines) => lines.iter().map(|line| line.len().div_ceil(CORNERS)).sum(),
        Shape::Band(lower, _, _) => (2 * lower.len()).div_ceil(CORNERS),
    });
    layers.chain(panel.heat_map.iter().map(|map| map.values.len()))
}

/// The greatest limit on each demand that keeps their total within [`MARKS`].
fn fair_share(demands: Vec<usize>) -> usize {
    let fits = |limit: &usize| demands.iter().map(|d| d.min(limit)).sum::<usize>() <= MARKS;
    (1..=MARKS).rev().find(fits).unwrap_or(1)
}

/// The plotting area in pixels, and the ranges that it shows.
struct Frame {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
    x: Range,
    y: Range,
}

fn share(value: f64, (low, high): Range) -> f64 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

impl Frame {
    fn pixel(&self, (x, y): Point) -> Point {
        (
            self.left + share(x, self.x) * (self.right - self.left),
            self.bottom + share(y, self.y) * (self.top - self.bottom),
        )
    }

    fn shows(&self, (x, y): Point) -> bool {
        let is_within = |value: f64, (from, to): Range| (value - from) * (value - to) <= 0.0;
        is_within(x, self.x) && is_within(y, self.y)
    }
}

fn zoom((x, y): Point) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

struct Canvas<'a> {
    backend: SVGBackend<'a>,
    /// The marks allowed to one layer.
    limit: usize,
}

impl Canvas<'_> {
    fn panel(&mut self, panel: &Panel, corner: Point, size: Point) -> Result {
        let parts = panel.layers.iter().flat_map(|layer| match &layer.shape {
            Shape::Lines(lines) => lines.iter().collect(),
            Shape::Points(points) => vec![points],
            Shape::Band(lower, upper, _) => vec![lower, upper],
        });
        let points = parts.flatten();
        let x = panel
            .x
            .range
            .unwrap_or_else(|| extent(points.clone().map(|p| p.0), 0.01));
        let heights = points.filter(|p| (x.0..=x.1).contains(&p.0)).map(|p| p.1);
        let has_legend = panel.layers.iter().any(|layer| layer.label.is_some());
        let frame = Frame {
            left: corner.0 + panel.y.margin(),
            right: corner.0 + size.0 - if panel.heat_map.is_some() { 90.0 } else { 40.0 },
            top: corner.1 + if has_legend { 56.0 } else { 38.0 },
            bottom: corner.1 + size.1 - 48.0,
            x,
            y: panel.y.range.unwrap_or_else(|| extent(heights, 0.04)),
        };
        self.text(
            &panel.title,
            (frame.left, corner.1 + 22.0),
            15.0,
            HPos::Left,
        )?;
        self.upright(&panel.y.label, corner.0 + 16.0, &frame)?;
        self.axes(panel, &frame)?;
        if let Some(map) = &panel.heat_map {
            self.heat_map(map, panel.colour_range, &frame)?;
        }
        for layer in &panel.layers {
            self.layer(layer, &frame)?;
        }
        self.legend(&panel.layers, (frame.left, frame.top - 13.0))
    }

    fn axes(&mut self, panel: &Panel, frame: &Frame) -> Result {
        let &Frame {
            left,
            right,
            top,
            bottom,
            ..
        } = frame;
        for (place, label) in panel.x.ticks(frame.x, ((right - left) / 88.0) as usize) {
            let x = frame.pixel((place, 0.0)).0;
            self.path(&[(x, top), (x, bottom + 4.0)], RULE, 1.0)?;
            self.text(&label, (x, bottom + 14.0), 12.0, HPos::Center)?;
        }
        for (place, label) in panel.y.ticks(frame.y, ((bottom - top) / 36.0) as usize) {
            let y = frame.pixel((0.0, place)).1;
            self.path(&[(left - 4.0, y), (right, y)], RULE, 1.0)?;
            self.text(&label, (left - 7.0, y), 12.0, HPos::Right)?;
        }
        self.path(&[(left, top), (left, bottom), (right, bottom)], GREY, 1.0)?;
        self.text(
            &panel.x.label,
            (left.midpoint(right), bottom + 34.0),
            13.0,
            HPos::Center,
        )
    }

    fn layer(&mut self, layer: &Layer, frame: &Frame) -> Result {
        let pixels = |line: &[Point], marks: usize| -> Vec<Point> {
            let thinned = reduce::thin_line(line, (marks * CORNERS).clamp(2, 4000));
            thinned
                .into_iter()
                .map(|point| frame.pixel(point))
                .collect()
        };
        match &layer.shape {
            Shape::Lines(lines) => {
                for line in lines
                    .iter()
                    .step_by(lines.len().div_ceil(self.limit).max(1))
                {
                    self.path(
                        &pixels(line, self.limit / lines.len()),
                        layer.colour,
                        layer.size,
                    )?;
                }
            }
            Shape::Points(points) => {
                let shown = points.iter().filter(|&&point| frame.shows(point));
                let shown = shown.map(|&point| frame.pixel(point)).collect();
                for point in reduce::thin_points(shown, self.limit) {
                    self.dot(point, layer.colour, layer.size)?;
                }
            }
            Shape::Band(lower, upper, opacity) => {
                let [lower, upper] = [lower, upper].map(|edge| pixels(edge, self.limit / 2));
                let outline = lower.into_iter().chain(upper.into_iter().rev());
                self.backend
                    .fill_polygon(outline.map(zoom), &layer.colour.mix(*opacity))?;
            }
        }
        Ok(())
    }

    fn heat_map(&mut self, map: &HeatMap, range: Option<Range>, frame: &Frame) -> Result {
        let &Frame {
            left,
            right,
            top,
            bottom,
            ..
        } = frame;
        let values = reduce::bin(&map.values, self.limit);
        let range = range.unwrap_or_else(|| extent(values.iter().copied(), 0.0));
        let across = |j: usize| left + (right - left) * j as f64 / values.ncols() as f64;
        let up = |i: usize| bottom + (top - bottom) * i as f64 / values.nrows() as f64;
        let colour = |value: f64| {
            value
                .is_finite()
                .then(|| ViridisRGB::get_color(share(value, range)))
        };
        for (i, row) in values.outer_iter().enumerate() {
            let mut j = 0;
            for run in row
                .iter()
                .map(|&value| colour(value))
                .collect::<Vec<_>>()
                .chunk_by(|a, b| a == b)
            {
                if let Some(colour) = run[0] {
                    self.rectangle(
                        (across(j), up(i + 1)),
                        (across(j + run.len()), up(i)),
                        colour,
                        1.0,
                    )?;
                }
                j += run.len();
            }
        }

        let level = |share: f64| bottom + (top - bottom) * share;
        for [low, high] in (0..64).map(|i| [i, i + 1].map(|i| f64::from(i) / 64.0)) {
            let colour = ViridisRGB::get_color(low.midpoint(high));
            self.rectangle(
                (right + 10.0, level(high)),
                (right + 22.0, level(low)),
                colour,
                1.0,
            )?;
        }
        for (place, label) in Axis::default().ticks(range, 6) {
            self.text(
                &label,
                (right + 26.0, level(share(place, range))),
                12.0,
                HPos::Left,
            )?;
        }
        self.upright(&map.label, right + 72.0, frame)
    }

    /// One row above the panel, where it hides no data.
    fn legend(&mut self, layers: &[Layer], (mut x, y): Point) -> Result {
        for layer in layers {
            let Some(label) = &layer.label else { continue };
            match layer.shape {
                Shape::Lines(_) => self.path(&[(x, y), (x + 14.0, y)], layer.colour, layer.size)?,
                Shape::Points(_) => self.dot((x + 9.0, y), layer.colour, 3.0)?,
                Shape::Band(.., opacity) => {
                    self.rectangle(
                        (x, y - 5.0),
                        (x + 14.0, y + 5.0),
                        layer.colour,
                        opacity * 1.3,
                    )?;
                }
            }
            self.text(label, (x + 19.0, y), 12.0, HPos::Left)?;
            x += 34.0 + 6.8 * label.chars().count() as f64;
        }
        Ok(())
    }

    fn path(&mut self, points: &[Point], colour: Colour, width: f64) -> Result {
        let style = colour.stroke_width((width * ZOOM) as u32);
        Ok(self
            .backend
            .draw_path(points.iter().copied().map(zoom), &style)?)
    }

    fn dot(&mut self, centre: Point, colour: Colour, radius: f64) -> Result {
        Ok(self.backend.draw_circle(
            zoom(centre),
            (radius * ZOOM) as u32,
            &colour.mix(0.8),
            true,
        )?)
    }

    fn rectangle(&mut self, from: Point, to: Point, colour: Colour, opacity: f64) -> Result {
        Ok(self
            .backend
            .draw_rect(zoom(from), zoom(to), &colour.mix(opacity), true)?)
    }

    fn text(&mut self, text: &str, at: Point, size: f64, align: HPos) -> Result {
        self.turned(text, at, size, align, FontTransform::None)
    }

    /// Text that runs up the side of `frame`.
    fn upright(&mut self, text: &str, x: f64, frame: &Frame) -> Result {
        let at = (x, frame.top.midpoint(frame.bottom));
        self.turned(text, at, 13.0, HPos::Center, FontTransform::Rotate270)
    }

    fn turned(
        &mut self,
        text: &str,
        at: Point,
        size: f64,
        align: HPos,
        turn: FontTransform,
    ) -> Result {
        // The back end divides font sizes by 1.24. It escapes markup, but not control characters.
        let font = ("sans-serif", size * 1.24 * ZOOM)
            .into_font()
            .transform(turn);
        let style = font.color(&INK).pos(Pos::new(align, VPos::Center));
        Ok(self
            .backend
            .draw_text(&text.replace(char::is_control, " "), &style, zoom(at))?)
    }
}

#[cfg(test)]
mod tests {
    use gaussproc::ndarray::Array2;

    use super::super::{BLUE, Panel, grid};
    use super::svg;

    #[test]
    fn a_figure_of_large_data_stays_under_two_megabytes() {
        let x = grid((0.0, 1.0), 200_000);
        let y = x.mapv(|x| (1e9 * x * x).sin());
        let rough = Array2::from_shape_fn((400, 500), |(i, j)| y[500 * i + j]);
        let unit = (0.0, 1.0);
        let panel = || Panel::new("", "x", "y");
        let panels = [
            panel()
                .points(&x, &y, BLUE)
                .line(&x, &y, BLUE)
                .band(&x, &y, &y + 1.0, BLUE),
            panel().contours(unit, unit, &rough, &[0.0], BLUE),
            panel().heat_map(unit, unit, rough, "z"),
        ];
        assert!(svg((2000, 800), &[&panels]).unwrap().len() < 2_000_000);
        for panel in panels.chunks(1) {
            assert!(svg((2000, 800), &[panel]).unwrap().len() < 2_000_000);
        }
    }

    #[test]
    fn markup_in_a_title_stays_text() {
        let svg = svg((400, 300), &[&[Panel::new("<b>&\u{1}.csv", "x", "y")]]).unwrap();
        assert!(svg.contains("&lt;b&gt;&amp; .csv"));
    }
}
