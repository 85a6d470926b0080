use udtf_core::{Collector, table_function};

#[derive(Default)]
struct Count;

#[table_function(output = "ROW<n INT>")]
impl Count {
    #[eval]
    fn one(&self, out: &mut Collector) {
        out.collect(1);
    }

    fn close(&mut self, out: &mut Collector<(i32,)>) {
        out.collect(1);
    }
}

fn main() {}
