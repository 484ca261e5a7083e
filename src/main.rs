fn main() -> std::process::ExitCode {
    prmscope::run()
}
