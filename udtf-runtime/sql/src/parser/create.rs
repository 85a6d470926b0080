//! The `CREATE` statements.

use datafusion::sql::sqlparser::tokenizer::Token;
use udtf_common::{Error, Result};

use super::cursor::Cursor;
use crate::ast::{
    ColumnDefinition, ColumnKind, CreateFunction, CreateTable, CreateView, Creation, Feature, IfExists, Kind, Like,
    Name, ObjectKind, TableBody,
};

impl Cursor {
    pub(super) fn create(&mut self) -> Result<Kind> {
        if self.eat("DATABASE") {
            let if_not_exists = self.eat("IF NOT EXISTS");
            let name = self.database_name()?;
            self.comment()?;
            return Ok(Kind::CreateDatabase { name, if_not_exists });
        }
        let replaces = self.eat("OR REPLACE");
        let lifetime = self.lifetime();
        let object = self.object_kind(lifetime)?;
        let if_exists = match replaces {
            true => IfExists::Replace,
            false if self.eat("IF NOT EXISTS") => IfExists::Keep,
            false => IfExists::Fail,
        };
        let creation = Creation { name: self.name()?, lifetime, if_exists };
        Ok(match object {
            ObjectKind::Table => Kind::CreateTable(Box::new(self.create_table(creation)?)),
            ObjectKind::View => Kind::CreateView(self.create_view(creation)?),
            ObjectKind::Function => Kind::CreateFunction(self.create_function(creation)?),
        })
    }

    fn create_table(&mut self, creation: Creation) -> Result<CreateTable> {
        let mut body = TableBody::default();
        if self.is_at(&Token::LParen) {
            self.list(|cursor| cursor.table_element(&mut body))?;
        }
        body.comment = self.comment()?;
        if self.eat("PARTITIONED BY") {
            body.partition_keys = self.list(Self::simple_name)?;
        }
        if self.eat("WITH") && !self.eat_empty_list() {
            body.options = self.list(Self::property)?;
        }
        let like = if self.eat("LIKE") { Some(self.like()?) } else { None };
        let as_query = if like.is_none() && self.eat("AS") { Some(self.query()?) } else { None };
        Ok(CreateTable { creation, body, like, as_query })
    }

    fn table_element(&mut self, body: &mut TableBody) -> Result<()> {
        if self.eat("WATERMARK FOR") {
            let column = self.simple_name()?;
            self.expect("AS")?;
            let place = column.place.clone();
            let earlier = body.watermark.replace((column, self.expression()?));
            return earlier.map_or(Ok(()), |_| Err(Error::syntax("a table has at most one watermark").at(place)));
        }
        if self.primary_key()? {
            let key = self.list(Self::simple_name)?;
            return self.end_primary_key(key, body);
        }
        let name = self.simple_name()?;
        let kind = if self.eat("AS") { ColumnKind::Computed(self.expression()?) } else { self.stored_column()? };
        if self.primary_key()? {
            self.end_primary_key(vec![name.clone()], body)?;
        }
        body.columns.push(ColumnDefinition { name, kind, comment: self.comment()? });
        Ok(())
    }

    fn stored_column(&mut self) -> Result<ColumnKind> {
        let ty = self.sql_type()?;
        if !self.eat("METADATA") {
            return Ok(ColumnKind::Physical(ty));
        }
        let key = if self.eat("FROM") { Some(self.string()?) } else { None };
        Ok(ColumnKind::Metadata { ty, key, is_virtual: self.eat("VIRTUAL") })
    }

    /// `[CONSTRAINT name] PRIMARY KEY`
    fn primary_key(&mut self) -> Result<bool> {
        if self.eat("CONSTRAINT") {
            self.simple_name()?;
            self.expect("PRIMARY KEY")?;
            return Ok(true);
        }
        Ok(self.eat("PRIMARY KEY"))
    }

    fn end_primary_key(&mut self, key: Vec<Name>, body: &mut TableBody) -> Result<()> {
        self.expect("NOT ENFORCED").map_err(|error| error.help("a key is trusted, not checked, and must say so"))?;
        if !body.primary_key.is_empty() {
            return Err(Error::syntax("a table has at most one primary key").at(key[0].place.clone()));
        }
        body.primary_key = key;
        Ok(())
    }

    fn comment(&mut self) -> Result<Option<String>> {
        self.eat("COMMENT").then(|| self.string()).transpose()
    }

    fn like(&mut self) -> Result<Like> {
        use Feature::{Constraints, Generated, Metadata, Options, Partitions, Watermarks};
        let mut like = Like { table: self.name()?, excluded: Vec::new() };
        let has_list = self.eat_token(&Token::LParen);
        while has_list && !self.eat_token(&Token::RParen) {
            let excludes = self.choose(&[("EXCLUDING", true), ("INCLUDING", false), ("OVERWRITING", false)])?;
            let features = self.choose::<&[Feature]>(&[
                ("ALL", &[Constraints, Generated, Metadata, Options, Partitions, Watermarks]),
                ("CONSTRAINTS", &[Constraints]),
                ("GENERATED", &[Generated]),
                ("METADATA", &[Metadata]),
                ("OPTIONS", &[Options]),
                ("PARTITIONS", &[Partitions]),
                ("WATERMARKS", &[Watermarks]),
            ])?;
            like.excluded.retain(|feature| !features.contains(feature));
            like.excluded.extend(features.iter().filter(|_| excludes));
        }
        Ok(like)
    }

    fn create_view(&mut self, creation: Creation) -> Result<CreateView> {
        let columns = if self.is_at(&Token::LParen) { self.list(Self::simple_name)? } else { Vec::new() };
        self.comment()?;
        self.expect("AS")?;
        Ok(CreateView { creation, columns, query: self.query()? })
    }

    fn create_function(&mut self, creation: Creation) -> Result<CreateFunction> {
        self.expect("AS")?;
        let start = self.start();
        let (class, class_place) = (self.string()?, self.place_from(start));
        // The language names what the function was ported from.
        if self.eat("LANGUAGE") {
            self.choose(&[("JAVA", ()), ("SCALA", ()), ("PYTHON", ()), ("RUST", ())])?;
        }
        let mut jars = Vec::new();
        let mut more = self.eat("USING");
        while more {
            self.expect("JAR")?;
            jars.push(self.string()?);
            more = self.eat_token(&Token::Comma);
        }
        Ok(CreateFunction { creation, class, class_place, jars })
    }
}
