//! The one error that users see: a cause, the place in the script, and what to do about it.

pub use kind::ErrorKind;
#[cfg(feature = "object-store")]
pub use store::CREDENTIALS_HELP;
mod convert;
mod kind;
#[cfg(feature = "object-store")]
mod store;

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use udtf_core::types::closest;

use crate::script::{LineRange, Script, SourceSpan};

/// A result whose error is, by default, an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement failed.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    message: String,
    place: Option<SourceSpan>,
    /// A place in a script that whoever raised the error did not have at hand.
    span: Option<LineRange>,
    help: Option<String>,
    kind: ErrorKind,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    unknown_name: Option<UnknownName>,
}

/// A name that the catalog does not have.
#[derive(Clone)]
pub enum UnknownName {
    Function(String),
    /// Of a table, a view or a database.
    Other(String),
}

impl Error {
    /// An error whose message starts in lower case and has no full stop.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::with_kind(ErrorKind::Other, message)
    }

    /// Returns an error of `kind`.
    pub fn with_kind(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            place: None,
            span: None,
            help: None,
            kind,
            source: None,
            unknown_name: None,
        }))
    }

    /// Whoever read stdout has gone, which ends a script quietly.
    pub fn output_closed() -> Self {
        Self::with_kind(ErrorKind::OutputClosed, "standard output is closed")
    }

    /// The user stopped a job that would have ended by itself, so its result is incomplete.
    pub fn interrupted() -> Self {
        Self::with_kind(ErrorKind::Interrupted, "interrupted before the end of the input")
    }

    pub fn is_output_closed(&self) -> bool {
        self.kind() == ErrorKind::OutputClosed
    }

    /// Returns the error for a call of `name`, which is none of `known_names`.
    pub fn unknown_function<S: AsRef<str>>(name: &str, known_names: impl IntoIterator<Item = S>) -> Self {
        Self::plan(format_args!("unknown table function `{name}`"))
            .with_unknown_name(UnknownName::Function(name.to_owned()))
            .candidates(name, "table functions", known_names)
    }

    /// Returns the category of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Sets what [`std::error::Error::source`] returns. The text of `source` must hold no credential.
    pub fn with_source(mut self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// Returns an error of `kind` with the message of `source`, which it keeps as its source.
    pub fn from_source(kind: ErrorKind, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::with_kind(kind, &source).with_source(source)
    }

    /// Records that the cause is a failed look-up of `name`.
    pub fn with_unknown_name(mut self, name: UnknownName) -> Self {
        self.0.unknown_name = Some(name);
        self
    }

    pub fn get_unknown_name(&self) -> Option<&UnknownName> {
        self.0.unknown_name.as_ref()
    }

    /// The byte offset in its script that the error points at.
    pub fn get_offset(&self) -> Option<usize> {
        self.0.place.as_ref().map(|place| place.bytes.start)
    }

    /// Points at `place`, unless the error already points at a narrower one.
    pub fn at(mut self, place: impl Into<Option<SourceSpan>>) -> Self {
        self.0.place = self.0.place.or(place.into());
        self
    }

    /// Points at a piece of syntax. [`Self::within`] later says of which script.
    pub fn at_span(mut self, span: impl Into<LineRange>) -> Self {
        let span = span.into();
        self.0.span = self.0.span.or((span != LineRange::default()).then_some(span));
        self
    }

    pub fn within(mut self, script: &Arc<Script>) -> Self {
        let place = self.0.span.take().and_then(|span| script.place(span));
        self.at(place)
    }

    /// Adds the remedy.
    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Adds a "did you mean" if one of `candidates` is close to `wrong`.
    pub fn suggest<S: AsRef<str>>(self, wrong: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match closest(wrong, candidates) {
            Some(name) => self.help(format_args!("did you mean `{}`?", name.as_ref())),
            None => self,
        }
    }

    /// Adds a "did you mean", or else lists the `plural` that there are.
    pub fn candidates<S: AsRef<str>>(self, wrong: &str, plural: &str, all: impl IntoIterator<Item = S>) -> Self {
        const MAX_LISTED: usize = 40;
        let all: Vec<S> = all.into_iter().collect();
        let listed: Vec<&str> = all.iter().map(AsRef::as_ref).take(MAX_LISTED).collect();
        let more = if all.len() > MAX_LISTED { ", …" } else { "" };
        match listed.as_slice() {
            [] => self.help(format_args!("there are no {plural}")),
            _ => self.help(format_args!("the {plural} are: {}{more}", listed.join(", "))).suggest(wrong, &all),
        }
    }

    /// Puts `context` in front of the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// The cause, without the place or the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn remedy(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The error as a terminal shows it, with the script's line and the place underlined.
    pub fn render(&self, renderer: &Renderer) -> String {
        let mut report = Group::with_title(Level::ERROR.primary_title(&self.0.message));
        if let Some(SourceSpan { script, bytes }) = &self.0.place {
            // Of a whole statement, the first line says enough.
            let (before, after) = script.text.split_at(bytes.start);
            let line_start = before.rfind('\n').map_or(0, |offset| offset + 1);
            let line_end = bytes.start + after.find('\n').unwrap_or(after.len());
            let underline =
                AnnotationKind::Primary.span(bytes.start - line_start..bytes.end.min(line_end) - line_start);
            let line = Snippet::source(script.mask_secrets(line_start..line_end));
            let line_number = before.matches('\n').count() + 1;
            report = report.element(line.line_start(line_number).path(&script.name).annotation(underline));
        }
        renderer.render(&[report.elements(self.0.help.iter().map(|help| Level::HELP.message(help)))])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.render(&Renderer::plain());
        f.write_str(report.strip_prefix("error: ").unwrap_or(&report))
    }
}

// This is what `unwrap` and a `main` that returns the error print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
