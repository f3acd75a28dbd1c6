# goreleaser release --snapshot --clean
version: 2
project_name: cortex
before:
  hooks:
    - sh -c 'mkdir -p build && gzip -9n <docs/cortex.1 >build/cortex.1.gz && gzip -9n <CHANGELOG.md >build/changelog.gz'
builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
archives:
  - formats: [tar.gz]
    files: [README.md, CHANGELOG.md, config.toml.example, docs/*, examples]
nfpms:
  - formats: [deb]
    maintainer: The cortex maintainers
    description: |
      prompt in which every line is a task that can be backgrounded and killed
      cortex runs your own bash, Python, a coding agent and graphs of commands at
      one prompt. One key sends what is running to the background. It can be a
      login shell.
    section: shells
    dependencies: ["bash (>= 4.4)"]
    suggests: [bash-completion, python3]
    deb:
      lintian_overrides: [statically-linked-binary]
    contents:
      - { src: build/cortex.1.gz, dst: /usr/share/man/man1/cortex.1.gz }
      - { src: docs/completion.bash, dst: /usr/share/bash-completion/completions/cortex }
      # debianutils keeps /etc/shells in step with this directory.
      - { src: packaging/shells, dst: /usr/share/debianutils/shells.d/cortex }
      - { src: docs/*.md, dst: /usr/share/doc/cortex/docs/ }
      - { src: docs/*.svg, dst: /usr/share/doc/cortex/docs/ }
      - { src: examples, dst: /usr/share/doc/cortex/examples, type: tree }
      - { src: README.md, dst: /usr/share/doc/cortex/README.md }
      - { src: build/changelog.gz, dst: /usr/share/doc/cortex/changelog.gz }
      - { src: config.toml.example, dst: /usr/share/doc/cortex/config.toml.example }
