//! The bindings for the reader of delimited text.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::export;
use super::text::to_list;
use super::unknown;
use crate::csv::{self, BadLine, Dialect, Kind, Layout, Problem, Quoting, Values};

pyo3::create_exception!(quickscore._core, CsvError, PyValueError);

impl From<BadLine> for PyErr {
    fn from(BadLine { line, problem }: BadLine) -> Self {
        CsvError::new_err(match problem {
            Problem::OpenQuote => (line, "open quote", 0, String::new()),
            Problem::HiddenRows => (line, "hidden rows", 0, String::new()),
            Problem::Cells(count) => (line, "cells", count, String::new()),
            Problem::NotANumber(column, text) => (line, "not a number", column, text),
            Problem::Ambiguous(column, text) => (line, "ambiguous", column, text),
        })
    }
}

fn ascii(mark: char) -> PyResult<u8> {
    u8::try_from(mark)
        .ok()
        .filter(u8::is_ascii)
        .ok_or_else(|| unknown("mark", &mark.to_string()))
}

#[pyclass(frozen, module = "quickscore._core")]
pub struct CsvLayout(Layout);

#[pymethods]
impl CsvLayout {
    #[new]
    fn new(
        dialect: (char, String, bool),
        least_cells: usize,
        most_cells: usize,
        columns: Vec<(usize, String)>,
    ) -> PyResult<Self> {
        let column = |(position, kind): (usize, String)| match kind.as_str() {
            _ if position >= least_cells.min(most_cells) => {
                Err(unknown("column", &position.to_string()))
            }
            "float" => Ok((position, Kind::Float)),
            "integer" => Ok((position, Kind::Integer)),
            "text" => Ok((position, Kind::Text)),
            _ => Err(unknown("kind", &kind)),
        };
        let columns = columns.into_iter().map(column).collect::<PyResult<_>>()?;
        let (separator, quoting, quotes_text) = dialect;
        let quoting = match quoting.as_str() {
            "doubled" => Quoting::Doubled,
            "backslash" => Quoting::Backslash,
            "none" => Quoting::None,
            other => return Err(unknown("quoting", other)),
        };
        Ok(Self(Layout {
            dialect: Dialect {
                separator: ascii(separator)?,
                quoting,
                quotes_text,
            },
            least_cells,
            most_cells: most_cells.max(1),
            columns,
        }))
    }

    fn unfinished<'a>(&self, py: Python, text: &'a str) -> &'a str {
        &text[py.detach(|| csv::whole_records(text, self.0.dialect, text.len()))..]
    }

    fn find_decimal(&self, py: Python, text: &str, doubt_points: bool) -> PyResult<Option<char>> {
        Ok(py
            .detach(|| self.0.find_decimal(text, doubt_points))?
            .map(char::from))
    }

    fn read<'py>(&self, py: Python<'py>, text: &str, decimal: char) -> PyResult<Bound<'py, PyAny>> {
        let decimal = ascii(decimal)?;
        let table = py.detach(|| self.0.read(text, decimal))?;
        let column = |values| match values {
            Values::Floats(values) => (export(py, values), None::<bool>).into_bound_py_any(py),
            Values::Integers(values, missing) => {
                (export(py, values), export(py, missing)).into_bound_py_any(py)
            }
            Values::Text(codes, dictionary) => {
                (export(py, codes), to_list(py, &dictionary)?).into_bound_py_any(py)
            }
        };
        let columns = table
            .columns
            .into_iter()
            .map(column)
            .collect::<PyResult<Vec<_>>>()?;
        (columns, export(py, table.row_lines), table.lines).into_bound_py_any(py)
    }
}
