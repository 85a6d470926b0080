use udtf_core::{Collector, table_function};

#[derive(Default)]
struct Count;

#[table_function(output = "ROW<n INT>")]
impl Count {
    #[eval]
    fn borrowed(&self, _text: &str, out: &mut Collector) {
        out.collect(1);
    }

    #[eval]
    fn owned(&self, _text: Option<String>, out: &mut Collector) {
        out.collect(1);
    }
}

fn main() {}
