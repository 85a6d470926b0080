use udtf_core::{Collector, table_function};

#[derive(Default)]
struct Count;

#[table_function(output = "ROW<n INT>")]
impl Count {
    #[eval(output = "STRING")]
    fn text(&self, out: &mut Collector) {
        out.collect("a");
    }

    fn finish(&mut self, out: &mut Collector) {
        out.collect(1);
    }
}

fn main() {}
