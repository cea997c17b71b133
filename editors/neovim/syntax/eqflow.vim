" Highlighting for eqflow's rule files.
syntax iskeyword @,48-57,_,-,.
syntax keyword eqflowItem ruleset requires import option define guard helper rule replacing required lowering estimate bet
syntax keyword eqflowItem equality forbid allow executed cost layout weigh elide target example
syntax keyword eqflowClause let given when unless limit because otherwise then else and or not applies rejects ignores lacks
syntax match eqflowClause "\<\(contains\|if\)\s"
syntax match eqflowCall "\<\k\+\ze?\?("
syntax match eqflowType "\(: \|-> \)\@<=\l\+"
syntax match eqflowNumber "\<\d\+\(\.\d\+\)\?\>"
syntax match eqflowText +"[^"]*"+
syntax match eqflowComment "//.*"
syntax region eqflowListing start="```" end="```"

highlight default link eqflowItem Keyword
highlight default link eqflowClause Conditional
highlight default link eqflowCall Function
highlight default link eqflowType Type
highlight default link eqflowNumber Number
highlight default link eqflowText String
highlight default link eqflowComment Comment
highlight default link eqflowListing PreProc
