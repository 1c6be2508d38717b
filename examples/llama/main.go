// Llama answers questions with a model of the Llama or Qwen2 family, from Hugging Face or from a folder.
//
//	llama [flags] PROMPT...
//
// README.md says how it works.
package main

import (
	"cmp"
	"embed"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/examples/llama/chat"
	"github.com/gotile/gotile/examples/llama/hub"
	"github.com/gotile/gotile/tensorfile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

const defaultModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		log.Fatal("llama: ", err)
	}
}

func run(args []string, stdout, stderr io.Writer) error {
	r, flags := request{chunk: 2048}, flag.NewFlagSet("llama", flag.ExitOnError)
	name := flags.String("model", defaultModel, "a folder, or a model's `name` on Hugging Face")
	ids := flags.Bool("ids", false, "each prompt is a list of token ids, and so is each answer")
	temperature := flags.Float64("temperature", 0, "sample at this temperature; 0 picks the likeliest token")
	topP := flags.Float64("top-p", 0, "sample from the fewest likeliest tokens that have this much of the probability")
	flags.IntVar(&r.TopK, "top-k", 0, "sample from so many of the likeliest tokens")
	flags.Uint64Var(&r.Seed, "seed", 0, "the seed of sampling; 0 draws one")
	flags.IntVar(&r.tokens, "n", 256, "the most tokens to generate for each prompt")
	flags.BoolVar(&r.wide, "float32", false, "compute in float32, whatever the weights' type")
	flags.IntVar(&r.repeats, "repeat", 0, "run so many more times, and report their median speeds, which leave out compiling")
	logits := flags.String("logits", "", "write each generated token's logits to this .npy `file`; it slows decoding")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: llama [flags] PROMPT...\nEach PROMPT, in quotes, gets an answer of its own.")
		flags.PrintDefaults()
	}
	if flags.Parse(args); flags.NArg() == 0 {
		flags.Usage()
		os.Exit(2)
	}
	for _, arg := range flags.Args() {
		if flagName, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "="); strings.HasPrefix(arg, "-") && flags.Lookup(flagName) != nil {
			return fmt.Errorf("%s is a flag, and flags go before the prompts", arg)
		} else if _, err := os.Stat(filepath.Join(arg, "config.json")); err == nil && arg != "" {
			return fmt.Errorf("%s is a model's folder: give it as -model, and token ids as -ids \"1 2 3\"", arg)
		}
	}
	r.Temperature, r.TopP, r.Seed, r.keepLogits = float32(*temperature), float32(*topP), cmp.Or(r.Seed, rand.Uint64()), *logits != ""

	dev, err := gotile.Default()
	if err != nil {
		return err
	}
	folder, err := find(*name, stderr)
	if err != nil {
		return err
	}
	c, err := readConfig(folder)
	if err != nil {
		return err
	}
	var language language = tokenIDs{}
	if !*ids {
		format, err := chat.Open(folder)
		if err != nil {
			return fmt.Errorf("%w; -ids needs no tokenizer", err)
		}
		language = text{format, c.Ends}
	}
	read := 0
	for _, arg := range flags.Args() {
		prompt, err := language.Prompt(arg)
		if err != nil {
			return err
		}
		r.prompts, read = append(r.prompts, prompt), read+len(prompt)
	}
	answers := newPrinter(stdout, language, len(r.prompts))
	r.emit = answers.emit

	out, err := generate(dev, folder, r)
	if err = cmp.Or(err, answers.err); err != nil {
		return err
	}
	if r.keepLogits {
		all := slices.Concat(out.logits...)
		array, err := gotile.FromSlice(dev, all, len(all)/c.Vocabulary, c.Vocabulary)
		if err != nil {
			return err
		}
		return tensorfile.SaveNPY(*logits, array)
	}
	fmt.Fprintf(stderr, "%s: read %d tokens in %.2f ms", dev.Info().Name, read, out.reading.Seconds()*1000)
	if out.steps > 0 {
		fmt.Fprintf(stderr, ", then decoded %.1f tokens/s", float64(out.steps*len(r.prompts))/out.decoding.Seconds())
	}
	fmt.Fprintln(stderr)
	return nil
}

// find returns a model's folder. It fetches the weights only if the program can run them.
func find(name string, progress io.Writer) (string, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return name, nil
	}
	small := append([]string{"config.json", "generation_config.json"}, chat.Files...)
	folder, err := hub.Download(name, progress, small...)
	if err == nil {
		_, err = readConfig(folder)
	}
	if err != nil {
		return "", err
	}
	return hub.Download(name, progress, append(small, "model*.safetensors", "model.safetensors.index.json")...)
}
